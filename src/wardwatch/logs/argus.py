"""Argus' flows as `ra -c ,` prints them, which is also what a binetflow file holds (ra(1))."""

from typing import ClassVar

import polars as pl

from wardwatch.capture.packets import ARP, ICMP, SECOND, TCP
from wardwatch.logs.format import Format
from wardwatch.logs.harvest import Harvest
from wardwatch.logs.values import (
    count,
    dates,
    flags_of,
    mac,
    named_ports,
    nanoseconds,
    number,
    port,
    protocols,
    times,
)
from wardwatch.logs.zeek import HISTORIES, signs_of

COMMAND = (
    "ra -r {} -n -u -c , -Z b -s stime dur proto saddr sport dir daddr dport state spkts dpkts sbytes dbytes"
)
_DAY = 86_400 * SECOND
_TIME_OF_DAY = r"^\d\d?:\d\d:[\d.]+$"
_MAC = r"^([[:xdigit:]]{1,2}:){5}[[:xdigit:]]{1,2}$"
# Without -Z, a TCP flow's state is a word. Here each has the history that Zeek would give it.
_STATES = {"REQ": "S", "ACC": "Sh", "CON": "ShADd", "EST": "ShADd", "FIN": "ShADdF", "CLO": "ShADdFf"}
_STATES |= {"RST": "ShADdR"} | HISTORIES
_REFUSAL_PACKETS = 3  # a SYN, its answer and a reset


class Argus(Format):
    spellings: ClassVar = {
        "start": "StartTime stime",
        "end": "LastTime ltime",
        "duration": "Dur",
        "src_addr": "SrcAddr saddr",
        "dst_addr": "DstAddr daddr",
        "src_port": "Sport",
        "dst_port": "Dport",
        "packets": "TotPkts pkts",
        "bytes": "TotBytes bytes",
        "vlan": "sVid",
        **dict.fromkeys(("proto", "dir", "state"), ""),
        **{
            f"{side}_{name}": spelling.format(side, side[0])
            for side in ("src", "dst")
            for name, spelling in (
                ("packets", "{}Pkts {}pkts"),
                ("bytes", "{}Bytes {}bytes"),
                ("payload_bytes", "{1}AppBytes"),
                ("ttl", "{1}Ttl"),
                ("mac", "{}Mac {}mac"),
            )
        },
    }
    needed = ("start", "proto", "src_addr", "dst_addr")

    def __init__(self) -> None:
        self._latest: int | None = None  # where times have no date, that of the last row

    def read(self, cells: pl.DataFrame, harvest: Harvest) -> None:
        rows = harvest.keep(cells, pl.col("proto").ne_missing("man"), "status_record")
        rows = harvest.keep(rows, ~pl.col("src_addr").fill_null("").str.contains(_MAC), "not_ip")
        rows = rows.with_columns(
            *self._times(rows, harvest),
            *(named_ports(rows[name]).rename(name) for name in ("src_port", "dst_port")),
            pl.col("state").str.to_uppercase(),
            pl.col("dir").fill_null(""),
            protocol=protocols(rows["proto"]),
        )
        rows = _with_counts(rows).with_columns(_signs(rows))
        is_ipv4_icmp, word = pl.col("protocol") == ICMP, pl.col("src_port")
        only_replies = pl.col("state") == "ECR"
        flags = pl.when(pl.col("protocol") == TCP).then("state").str.extract_groups("^(.*)_(.*)$")
        flows = rows.select(
            "start",
            "protocol",
            "packets",
            "bytes",
            pl.selectors.matches("^(src|dst)_(addr|port|packets|bytes|signs)$"),
            port("vlan"),
            count("src_payload_bytes"),
            count("dst_payload_bytes"),
            *(mac(pl.col(name)).alias(name) for name in ("src_mac", "dst_mac")),
            end=(pl.col("start") + nanoseconds(number("duration"))).fill_null(pl.col("end")),
            icmp_type=pl.when(only_replies & pl.col("src_packets").eq_missing(0))
            .then(8)
            .otherwise(word % 256),
            icmp_code=pl.when(is_ipv4_icmp).then(word // 256).otherwise("dst_port"),
            src_tcp_flags=flags_of(flags.struct[0]),
            dst_tcp_flags=flags_of(flags.struct[1]),
            src_ttl=count("src_ttl"),
            dst_ttl=count("dst_ttl"),
        )
        harvest.add_flows(flows)

    def _times(self, rows: pl.DataFrame, harvest: Harvest) -> list[pl.Series]:
        if not rows["start"].head(100).str.contains(_TIME_OF_DAY).any():
            return [dates(rows[name]).rename(name) for name in ("start", "end")]
        harvest.warnings[
            "Argus' times have no date, so they are counted from 1970-01-01; give `ra` the option -u"
        ] = None
        start, end = (times("1970-01-01 " + rows[name]) for name in ("start", "end"))
        known = start.forward_fill().backward_fill()
        earlier = known.shift(fill_value=known[0] if self._latest is None else self._latest)
        days = ((earlier - known + _DAY // 2) // _DAY).cum_sum()  # a step back of over half a day is midnight
        dated = start + days * _DAY
        self._latest = next(iter(dated.drop_nulls().tail(1)), self._latest)
        return [dated.rename("start"), (dated + (end - start) % _DAY).rename("end")]


def _with_counts(rows: pl.DataFrame) -> pl.DataFrame:
    """Each side's, as far as the totals and the signs of a one-sided flow settle them."""
    arrow, state, protocol = pl.col("dir"), pl.col("state"), pl.col("protocol")
    silent = (
        pl.when(protocol == TCP)
        .then((state == "REQ") | state.str.ends_with("_"))
        .when(protocol == ARP)
        .then(state != "CON")
        .otherwise(arrow.is_in(["->", "?>"]))
    )
    unanswered = (count("src_bytes") == count("bytes")).fill_null(silent)
    unasked = count("src_bytes").eq_missing(0) | ((protocol != TCP) & (arrow == "<-"))
    columns = []
    for name in ("packets", "bytes"):
        total, source, destination = count(name), count(f"src_{name}"), count(f"dst_{name}")
        source = pl.coalesce(
            source, total - destination, pl.when(unasked).then(0).when(unanswered).then(total)
        )
        columns += [total, source.clip(0).alias(f"src_{name}")]
        columns.append(pl.coalesce(destination, total - source).clip(0).alias(f"dst_{name}"))
    return rows.lazy().with_columns(columns).collect(engine="in-memory")


def _signs(rows: pl.DataFrame) -> list[pl.Series]:
    packets = count("packets").fill_null(count("src_packets") + count("dst_packets"))
    refused = (pl.col("state") == "RST") & ((packets <= _REFUSAL_PACKETS) | (count("dst_packets") <= 1))
    history = (
        pl.when(refused).then(pl.lit("Sr")).otherwise(pl.col("state").replace_strict(_STATES, default=None))
    )
    # A question mark in the direction says that Argus missed the handshake.
    midstream = pl.when(history.is_not_null()).then(pl.lit("ADd"))
    history = pl.when(pl.col("dir").str.contains("?", literal=True)).then(midstream).otherwise(history)
    return signs_of(rows.select(pl.when(pl.col("protocol") == TCP).then(history)).to_series())
