"""NetFlow and IPFIX as nfdump prints them: `-o csv` before and since 1.7.5, `-o csv-fast`, `-o json` and `-o ndjson`."""

from typing import ClassVar

import polars as pl

from wardwatch.capture.packets import TCP
from wardwatch.logs.format import Format
from wardwatch.logs.harvest import Harvest
from wardwatch.logs.values import (
    count,
    dates,
    flags_of,
    for_each_distinct,
    mac,
    nanoseconds,
    number,
    port,
    protocols,
)

COMMAND = "nfdump -r {} -o json"
_PROBE_PACKETS = 2


class Nfdump(Format):
    spellings: ClassVar = {
        "start": "ts firstSeen first t_first",
        "end": "te lastSeen last t_last",
        "duration": "td duration",
        "proto": "pr proto",
        "src_addr": "sa srcAddr src4_addr",
        "dst_addr": "da dstAddr dst4_addr",
        "src_port": "sp src_port",
        "dst_port": "dp dst_port",
        "flags": "flg flags tcp_flags",
        "src_packets": "ipkt in_packets packets",
        "dst_packets": "opkt out_packets",
        "src_ip_bytes": "ibyt in_bytes bytes",
        "dst_ip_bytes": "obyt out_bytes",
        "src_mac": "ismc in_src_mac",
        "dst_mac": "idmc in_dst_mac",
        "vlan": "svln src_vlan",
        **dict.fromkeys(("src6_addr", "dst6_addr", "icmp_type", "icmp_code"), ""),
    }
    needed = ("start", "proto", "src_packets")

    def __init__(self) -> None:
        self._has_flags = (
            False  # some exporters send none, which nfdump prints as it does a packet without flags
        )

    def read(self, cells: pl.DataFrame, harvest: Harvest) -> None:
        rows = cells.with_columns(
            start=dates(cells["start"]),
            end=dates(cells["end"]),
            protocol=protocols(cells["proto"]),
            flags=for_each_distinct(cells["flags"], _flags),
        )
        self._has_flags |= bool((rows["flags"] > 0).any())
        flags, two_way = pl.col("flags"), count("dst_packets").fill_null(0) > 0
        trusted = (flags > 0) | (self._has_flags & (count("src_packets") <= _PROBE_PACKETS))
        # ICMP's type and code stand in the port, as type.code or as one number.
        dotted = pl.col("dst_port").str.extract_groups(r"^(\d+)\.(\d+)$")
        kind, code = (dotted.struct[place].cast(pl.UInt16, strict=False) for place in (0, 1))
        flows = rows.select(
            "start",
            "protocol",
            *map(port, ("src_port", "dst_port", "vlan")),
            *map(count, ("src_packets", "src_ip_bytes")),
            *(pl.when(two_way).then(count(name)).alias(name) for name in ("dst_packets", "dst_ip_bytes")),
            *(mac(pl.col(name)).alias(name) for name in ("src_mac", "dst_mac")),
            src_addr=pl.coalesce("src_addr", "src6_addr"),
            dst_addr=pl.coalesce("dst_addr", "dst6_addr"),
            end=(pl.col("start") + _duration()).fill_null(pl.col("end")),
            icmp_type=pl.coalesce(port("icmp_type"), kind, port("dst_port") // 256),
            icmp_code=pl.coalesce(port("icmp_code"), code, port("dst_port") % 256),
            # A record of both directions has their flags mixed.
            src_tcp_flags=pl.when(pl.col("protocol") == TCP, trusted, ~two_way).then(flags),
            one_way=~two_way,
        )
        harvest.add_flows(flows)


def _flags(texts: pl.Series) -> pl.Series:
    """Letters, or a number."""
    text = pl.col("flags")
    hexadecimal = text.str.extract("^0x(.*)").str.to_integer(base=16, dtype=pl.UInt8, strict=False)
    flags = pl.coalesce(text.cast(pl.UInt8, strict=False), hexadecimal, flags_of(text.str.to_uppercase()))
    return texts.to_frame("flags").select(flags).to_series()


def _duration() -> pl.Expr:
    """Seconds, or hours:minutes:seconds."""
    clock = pl.col("duration").str.extract_groups(r"^(\d{1,4}):(\d\d):([\d.]+)$")
    hours, minutes, seconds = (clock.struct[place].cast(pl.Float64, strict=False) for place in range(3))
    return nanoseconds(number("duration").fill_null(3600 * hours + 60 * minutes + seconds))
