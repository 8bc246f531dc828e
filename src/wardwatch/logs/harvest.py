"""Records: what every format's rows are turned into, and the count of what became of each row.

A record of a flow has `start`, both addresses and `protocol`, and whichever columns of the flow schema its log gives,
with times in nanoseconds and addresses in halves. To these a format may add:

    src_signs, dst_signs   the TCP flags that the log implies, if it does not give them; any but zero says that the side spoke
    opened                 whether a SYN was seen, where that is all that it tells of them
    packets, bytes         of both directions together
    app                    an App
    one_way                the other direction has a record of its own

Any other record has a `kind`, and the fields of a message of that kind or those of an alert.
`at` is the time by which records are put in order.
"""

from collections import Counter
from enum import StrEnum

import polars as pl

from wardwatch.capture.network import icmp_counterpart
from wardwatch.capture.packets import ARP, ARP_REPLY, ARP_REQUEST, ICMP, ICMPV6, SCTP, SECOND, TCP, UDP
from wardwatch.logs.addresses import parse_addresses
from wardwatch.wire import ADDRESSES

ALERT = 255  # a `kind` that no message has
MALFORMED, OTHER_RECORD = "malformed", "other_record"
_MOST_WARNINGS = 100
LONGEST_FLOW = 400 * 86_400 * SECOND
_COUNTERPARTS = pl.Series(
    [icmp_counterpart(number, kind) for number in (ICMP, ICMPV6) for kind in range(256)]
)


class Evidence(StrEnum):
    """What a capture shows, and a log may lack."""

    FLOWS = "flows"
    ARP = "ARP requests"
    TCP_STATES = "states of TCP connections"
    TCP_FLAGS = "TCP flags"
    DNS = "DNS queries"
    LOGINS = "logins"
    PACKETS = "packet contents"


_TELLING_COLUMNS = {
    "src_signs": [Evidence.TCP_STATES],
    "src_tcp_flags": [Evidence.TCP_STATES, Evidence.TCP_FLAGS],
}


class Harvest:
    """Of a block of rows, or of all that were read."""

    def __init__(self) -> None:
        self.rows = self.bytes_read = 0
        self.skipped: Counter[str] = Counter()
        self.evidence: set[Evidence] = set()
        self.warnings: dict[str, None] = {}
        self.damage: dict[str, None] = {}
        self.records: list[pl.DataFrame] = []

    def skip(self, reason: str, rows: int) -> None:
        if rows:
            self.skipped[reason] += rows

    def keep(self, rows: pl.DataFrame, wanted: pl.Expr, reason: str) -> pl.DataFrame:
        """The wanted rows. The others are counted as skipped."""
        kept = rows.filter(wanted)
        self.skip(reason, rows.height - kept.height)
        return kept

    def add_flows(self, rows: pl.DataFrame) -> None:
        """`src_addr` and `dst_addr` are text. ICMP has `icmp_type` and `icmp_code` in place of ports."""
        rows = _with_addresses(rows)
        length = optional(rows, "end") - pl.col("start")
        sound = pl.all_horizontal(pl.col("start", "protocol", *ADDRESSES).is_not_null())
        rows = self.keep(rows, sound & (length <= LONGEST_FLOW).fill_null(True), MALFORMED)
        if rows.is_empty():
            return
        rows = _with_ports(rows).with_columns(end=pl.col("start") + length.clip(0))
        self._add(rows)
        self.evidence.add(Evidence.FLOWS)
        if (rows["protocol"] == ARP).any():
            self.evidence.add(Evidence.ARP)
        for name, evidence in _TELLING_COLUMNS.items():
            if name in rows.columns and rows[name].null_count() < rows.height:
                self.evidence.update(evidence)

    def add_notes(self, rows: pl.DataFrame, kind: int) -> None:
        """Messages or alerts. Their rows have been counted as skipped, since they make no flow."""
        if rows.height:
            rows = _with_addresses(rows.with_columns(kind=pl.lit(kind, pl.UInt8)))
            self._add(rows.drop_nulls(pl.selectors.matches("^start$|_low$")))

    def absorb(self, block: "Harvest") -> list[pl.DataFrame]:
        """Adds up a block's counts, and returns its records."""
        self.rows, self.bytes_read = self.rows + block.rows, self.bytes_read + block.bytes_read
        self.skipped.update(block.skipped)
        self.evidence |= block.evidence
        for own, more in ((self.warnings, block.warnings), (self.damage, block.damage)):
            own |= more if len(own) < _MOST_WARNINGS else {}
        return block.records

    def _add(self, rows: pl.DataFrame) -> None:
        if rows.height:
            rows = rows.with_columns(at=pl.coalesce(optional(rows, "at"), "start"))
            self.records.append(
                rows.select(column.name for column in rows if column.null_count() < rows.height)
            )


def optional(rows: pl.DataFrame, name: str, dtype: type[pl.DataType] = pl.Int64) -> pl.Expr:
    """A column that is all null is left out of the records."""
    return pl.col(name) if name in rows.columns else pl.repeat(None, pl.len(), dtype=dtype).alias(name)


def joined(parts: list[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(parts, how="diagonal_relaxed")


def _with_addresses(rows: pl.DataFrame) -> pl.DataFrame:
    names = {"src_addr": "src", "dst_addr": "dst", "address": "address"}
    given = [name for name in names if name in rows.columns]
    return rows.drop(given).hstack(
        [half for name in given for half in parse_addresses(rows[name], names[name])]
    )


def _with_ports(rows: pl.DataFrame) -> pl.DataFrame:
    """As the meter fills them in. Zeek calls ICMP for IPv6 just ICMP."""
    protocol = pl.col("protocol")
    rows = rows.with_columns(
        protocol=pl.when((protocol == ICMP) & (pl.col("src_high") != 0)).then(ICMPV6).otherwise(protocol)
    )
    kind, code = (optional(rows, name).cast(pl.UInt8, strict=False) for name in ("icmp_type", "icmp_code"))
    counterpart = pl.lit(_COUNTERPARTS).gather(kind.cast(pl.Int32).fill_null(0) + 256 * (protocol == ICMPV6))
    ported, is_icmp = protocol.is_in([TCP, UDP, SCTP]), protocol.is_in([ICMP, ICMPV6])
    source = pl.when(ported).then("src_port").when(is_icmp).then(kind).when(protocol == ARP).then(ARP_REQUEST)
    destination = (
        pl.when(ported)
        .then("dst_port")
        .when(is_icmp)
        .then(pl.when(counterpart >= 0).then(counterpart).otherwise(code.fill_null(0)))
        .when(protocol == ARP)
        .then(ARP_REPLY)
    )
    return (
        rows.lazy()
        .with_columns(src_port=source, dst_port=destination)
        .with_columns(has_ports=pl.col("src_port").is_not_null() & pl.col("dst_port").is_not_null())
        .with_columns((pl.col("src_port", "dst_port").fill_null(0) * pl.col("has_ports")).cast(pl.UInt16))
        .drop("icmp_type", "icmp_code", strict=False)
        .collect(engine="in-memory")
    )
