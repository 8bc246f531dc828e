"""Zeek's conn, dns, ssl, dhcp and ssh logs (docs.zeek.org/en/current/logs). A row's fields tell which it is from."""

from functools import lru_cache, reduce
from operator import or_
from typing import ClassVar

import polars as pl

from wardwatch.capture.packets import ACK, FIN, PSH, RST, SYN, TCP, UDP
from wardwatch.logs import notes
from wardwatch.logs.format import Format
from wardwatch.logs.harvest import MALFORMED, OTHER_RECORD, Harvest
from wardwatch.logs.values import (
    apps,
    count,
    for_each_distinct,
    mac,
    nanoseconds,
    number,
    port,
    protocols,
    times,
)
from wardwatch.protocols import dns

# What the letters of a history imply. A FIN is taken to come with an ACK, as it does in any connection.
_HISTORY = {"S": SYN, "H": SYN | ACK, "A": ACK, "D": PSH | ACK, "F": FIN | ACK, "R": RST, "I": FIN | RST}
# A typical history for each state.
HISTORIES = {"S0": "S", "S1": "ShADd", "SF": "ShADdFf", "REJ": "Sr", "S2": "ShADdF", "S3": "ShADdf"}
HISTORIES |= {"RSTO": "ShADdR", "RSTR": "ShADdr", "RSTOS0": "SR", "RSTRH": "hr", "SH": "SF", "SHR": "hf"}
_OF_CONN_LOG = ["conn_state", "history", "orig_pkts", "orig_bytes", "orig_ip_bytes"]
_OF_OTHER_LOGS = ["query", "qtype", "answers", "server_name", "auth_attempts", "auth_success"]
_OF_OTHER_LOGS += ["mac", "assigned_addr", "assigned_ip", "host_name", "client_software"]
_HEADERS = {4: 28, 6: 48}  # bytes of IP and UDP, or of IP and ICMP


def signs_of(histories: pl.Series) -> list[pl.Series]:
    """`src_signs` and `dst_signs`."""
    both = for_each_distinct(
        histories, lambda texts: pl.Series(map(_signs, texts.to_list()), dtype=pl.UInt16)
    )
    return [(both // 256).cast(pl.UInt8).rename("src_signs"), (both % 256).cast(pl.UInt8).rename("dst_signs")]


@lru_cache(maxsize=1 << 14)
def _signs(history: str) -> int | None:
    """The source's in the high byte."""
    source, destination = (
        reduce(or_, (bits for letter, bits in _HISTORY.items() if letter in letters), 0)
        for letters in (history, history.swapcase())
    )
    # Zeek reads no packet whose checksum is wrong, as a host's own are when its card fills them in.
    if "C" in history and not source:
        source = ACK | PSH if set(history) & set("adf") else SYN
    return source << 8 | destination or None


class Zeek(Format):
    spellings: ClassVar = {
        "ts": "ts @timestamp",
        "src_addr": "id.orig_h",
        "dst_addr": "id.resp_h",
        "src_port": "id.orig_p",
        "dst_port": "id.resp_p",
        **dict.fromkeys(("proto", "ip_proto", "service", "duration", "conn_state", "history", "vlan"), ""),
        **{
            f"{end}_{name}": ""
            for end in ("orig", "resp")
            for name in ("bytes", "pkts", "ip_bytes", "l2_addr")
        },
        **dict.fromkeys(_OF_OTHER_LOGS, ""),
    }
    numbers: ClassVar = {"ts", "src_port", "dst_port", "duration"} | {
        name for name in spellings if name.endswith(("_bytes", "_pkts"))
    }
    usual, unusual = "conn_state", _OF_OTHER_LOGS
    needed = ("ts", "src_addr", "dst_addr")

    def read(self, cells: pl.DataFrame, harvest: Harvest) -> None:
        rows = harvest.keep(
            cells.with_columns(start=times(cells["ts"])), pl.col("start").is_not_null(), MALFORMED
        )
        for telling, reason, read in (
            (_OF_CONN_LOG, None, _read_connections),
            (("query", "qtype"), "dns_record", _read_dns),
            (("server_name",), "tls_record", _read_tls),
            (("assigned_addr", "assigned_ip", "mac"), "dhcp_record", _read_dhcp),
            (("auth_attempts",), "ssh_record", _read_ssh),
        ):
            if rows.height and any(rows[name].null_count() < rows.height for name in telling):
                is_one = rows.select(pl.any_horizontal(pl.col(telling).is_not_null())).to_series()
                read(harvest, rows if is_one.all() else rows.filter(is_one))
                if reason:
                    harvest.skip(reason, int(is_one.sum()))
                rows = rows.filter(~is_one)
        harvest.skip(OTHER_RECORD, rows.height)


def _read_connections(harvest: Harvest, rows: pl.DataFrame) -> None:
    histories = rows["history"]
    if histories.has_nulls():
        histories = histories.fill_null(rows["conn_state"].replace_strict(HISTORIES, default=None))
    protocol = protocols(rows["ip_proto"].fill_null(rows["proto"]))
    rows = rows.hstack([protocol.rename("protocol"), *signs_of(histories)])
    is_tcp, packets = pl.col("protocol") == TCP, count("orig_pkts") + count("resp_pkts")
    # Zeek leaves the duration and the payload unset where no time passed.
    duration = number("duration").fill_null(pl.when(packets <= 1).then(0))
    headers = (
        pl.when(pl.col("src_addr").str.contains(":", literal=True)).then(_HEADERS[6]).otherwise(_HEADERS[4])
    )
    sides: dict[str, pl.Expr] = {}
    for side, end in (("src", "orig"), ("dst", "resp")):
        sent, ip_bytes, signs = count(f"{end}_pkts"), count(f"{end}_ip_bytes"), pl.col(f"{side}_signs")
        evident = (
            pl.when(pl.col("protocol") == UDP)
            .then((ip_bytes - headers * sent).clip(0))
            .when(is_tcp & (signs & PSH == 0))
            .then(0)
        )
        sides |= {
            f"{side}_packets": sent,
            f"{side}_ip_bytes": ip_bytes,
            # Zeek's payload comes from sequence numbers, which a second SYN-ACK can make gigabytes apart.
            f"{side}_payload_bytes": count(f"{end}_bytes").clip(upper_bound=ip_bytes).fill_null(evident),
            f"{side}_mac": mac(pl.col(f"{end}_l2_addr")),
            f"{side}_signs": signs,
        }
    flows = rows.lazy().select(
        *notes.ENDS,
        "protocol",
        port("src_port"),
        port("dst_port"),
        port("vlan"),
        end=pl.col("start") + nanoseconds(duration),
        app=apps(rows["service"]),
        **sides,
    )
    harvest.add_flows(
        flows.with_columns(icmp_type="src_port", icmp_code="dst_port").collect(engine="in-memory")
    )


def _read_dns(harvest: Harvest, rows: pl.DataFrame) -> None:
    """The log also holds mDNS, LLMNR and NetBIOS, which name people's computers. Any mark may part the answers."""
    rows = rows.filter(port("dst_port") == dns.PORT).select(
        *notes.ENDS,
        name="query",
        code=port("qtype"),
        answers=pl.col("answers").str.extract_all(r"\w[\w.: =/-]*|::[\w.:]+"),
    )
    notes.note_queries(harvest, rows)
    notes.note_answers(harvest, rows)


def _read_tls(harvest: Harvest, rows: pl.DataFrame) -> None:
    notes.note_server_names(harvest, rows.with_columns(name="server_name"))


def _read_dhcp(harvest: Harvest, rows: pl.DataFrame) -> None:
    leased = pl.coalesce("assigned_addr", "assigned_ip")
    notes.note_leases(harvest, rows.with_columns(leased=leased, vendor_class="client_software"))


def _read_ssh(harvest: Harvest, rows: pl.DataFrame) -> None:
    """Attempts before a success are most often keys that the server does not know."""
    failed = pl.col("auth_success").str.to_lowercase().is_in(["f", "false"])
    notes.note_failed_logins(
        harvest, rows.with_columns(failures=pl.when(failed).then(count("auth_attempts")))
    )
