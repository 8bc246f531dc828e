"""Labels flows from a small table of addresses and time ranges."""

from dataclasses import dataclass
from ipaddress import ip_network
from pathlib import Path

import polars as pl

from wardwatch.addresses import Network, address_column, within
from wardwatch.capture.packets import SECOND
from wardwatch.errors import InputError
from wardwatch.kernels import Table
from wardwatch.readers import read_table
from wardwatch.readers.names import columns_by_meaning, listed
from wardwatch.readers.times import parse_times

MAX_RULES = 10_000
NORMAL = "normal"
_SPREADSHEET_DAYS = range(30_000, 60_000)
_SPELLINGS = {
    "address": ("address", "addr", "ip", "ipaddress", "host"),
    "peer": ("peer", "peeraddress"),
    "src": ("src", "srcaddr", "srcip", "source", "sourceip", "sourceaddress", "attacker"),
    "dst": (
        "dst",
        "dstaddr",
        "dstip",
        "destination",
        "destinationip",
        "destinationaddress",
        "target",
        "victim",
    ),
    "start": ("start", "starttime", "from", "begin"),
    "end": ("end", "endtime", "to", "until", "stop"),
    "label": ("label", "attack", "class", "kind"),
}
_ADDRESS_COLUMNS = ("address", "peer", "src", "dst")


@dataclass(frozen=True)
class _Rule:
    networks: dict[str, Network]
    start: int | None
    end: int | None
    label: str

    def matches(self) -> pl.Expr:
        def is_at(column: str, end: str) -> pl.Expr:
            return within(pl.col(end), [self.networks[column]]) if column in self.networks else pl.lit(True)

        either_way = (is_at("address", "src") & is_at("peer", "dst")) | (
            is_at("address", "dst") & is_at("peer", "src")
        )
        overlaps = (pl.col("end") >= (self.start or 0)) & (pl.col("start") <= (self.end or pl.col("start")))
        return either_way & is_at("src", "src") & is_at("dst", "dst") & overlaps


class Labels:
    """The first row of the table that matches a flow labels it; a flow that none matches is normal."""

    def __init__(self, path: Path) -> None:
        table = read_table(path, as_text=True, max_rows=MAX_RULES)
        try:
            self._rules = _rules(table)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        self._unused = set(range(len(self._rules)))
        self._path = path

    def of(self, flows: Table) -> pl.Series:
        ends = pl.DataFrame(
            {
                "src": address_column(flows["src_high"], flows["src_low"]),
                "dst": address_column(flows["dst_high"], flows["dst_low"]),
                "start": flows["start"],
                "end": flows["end"],
            }
        )
        numbers = pl.repeat(None, ends.height, dtype=pl.UInt32, eager=True)
        earliest, latest = flows["start"].min(initial=1 << 62), flows["end"].max(initial=0)
        for number, rule in enumerate(self._rules):
            if (rule.start or 0) <= latest and (rule.end or latest) >= earliest:
                matched = ends.select(rule.matches()).to_series()
                if matched.any():
                    self._unused.discard(number)
                    numbers.scatter((matched & numbers.is_null()).arg_true(), number)
        return pl.Series("label", [rule.label for rule in self._rules]).gather(numbers).fill_null(NORMAL)

    def warnings(self) -> list[str]:
        rows = [number + 1 for number in sorted(self._unused)]
        return (
            [f"{self._path}: no flow matched row {listed(rows)}; times with no zone are UTC"] if rows else []
        )


def _rules(table: pl.DataFrame) -> list[_Rule]:
    if table.is_empty():
        raise InputError("the label file has no rows")
    columns = {
        meaning: table[name] for meaning, name in columns_by_meaning(table.columns, _SPELLINGS).items()
    }
    if "label" not in columns or columns.keys().isdisjoint((*_ADDRESS_COLUMNS, "start", "end")):
        raise InputError(
            f"expected the columns address, start, end and label, but found {listed(table.columns)}"
        )
    blank = pl.repeat(None, table.height, dtype=pl.String, eager=True)
    # Both columns are read as one, so that a date in either can tell the day from the month.
    times = parse_times(pl.concat([columns.get("start", blank), columns.get("end", blank)])).dt.epoch("ns")
    rules = []
    for row in range(table.height):
        start, end, label = times[row], times[table.height + row], columns["label"][row]
        if any(time is not None and time // SECOND in _SPREADSHEET_DAYS for time in (start, end)):
            raise InputError(
                f"row {row + 1} has a spreadsheet's day number for a time; format the cells as dates"
            )
        if label is None:
            raise InputError(f"row {row + 1} has no label")
        if start is not None and end is not None and end < start:
            raise InputError(f"row {row + 1} ends before it starts")
        cells = {name: columns[name][row] for name in _ADDRESS_COLUMNS if name in columns}
        networks = {name: _network(text, row) for name, text in cells.items() if text not in (None, "*")}
        rules.append(_Rule(networks, start, end, label))
    return rules


def _network(text: str, row: int) -> Network:
    try:
        return ip_network(text, strict=False)
    except ValueError:
        raise InputError(f"row {row + 1}: '{text[:60]}' is not an IP address or network") from None
