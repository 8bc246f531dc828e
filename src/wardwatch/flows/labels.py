"""Labels flows from a small table of addresses and time ranges."""

from dataclasses import dataclass
from ipaddress import ip_network
from pathlib import Path

import numpy as np
import polars as pl

from wardwatch.addresses import Network, address_column, address_range
from wardwatch.capture.packets import SECOND
from wardwatch.errors import InputError
from wardwatch.kernels import Table
from wardwatch.readers import read_table
from wardwatch.readers.names import columns_by_meaning, listed
from wardwatch.readers.times import SPREADSHEET_DAYS, parse_times

MAX_RULES = 10_000
NORMAL = "normal"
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
_EITHER_WAY = [
    dict(zip(_ADDRESS_COLUMNS, (one, other, "src", "dst"), strict=True))
    for one, other in (("src", "dst"), ("dst", "src"))
]


@dataclass(frozen=True)
class _Rule:
    networks: dict[str, Network]
    start: int | None
    end: int | None
    label: str


class _Ends:
    """One end of each flow, sorted by address, so that a rule looks only at the flows that it may match."""

    def __init__(self, addresses: pl.Series, bounds: pl.DataFrame) -> None:
        ranked = addresses.sort()
        self._rows = addresses.arg_sort().to_numpy()
        self._ranks = np.argsort(self._rows)
        self._spans = np.column_stack(
            [ranked.search_sorted(bounds["first"], "left"), ranked.search_sorted(bounds["last"], "right")]
        ).tolist()

    def rows_in(self, network: int) -> np.ndarray:
        return self._rows[slice(*self._spans[network])]

    def kept_in(self, network: int, rows: np.ndarray) -> np.ndarray:
        (start, stop), ranks = self._spans[network], self._ranks[rows]
        return rows[(start <= ranks) & (ranks < stop)]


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
        networks = dict.fromkeys(network for rule in self._rules for network in rule.networks.values())
        self._networks = {network: number for number, network in enumerate(networks)}
        spans = list(map(address_range, networks))
        self._bounds = pl.DataFrame(
            {"first": [span[0] for span in spans], "last": [span[-1] for span in spans]},
            dict.fromkeys(("first", "last"), pl.UInt128),
        )

    def of(self, flows: Table) -> pl.Series:
        ends = {
            end: _Ends(address_column(flows[f"{end}_high"], flows[f"{end}_low"]), self._bounds)
            for end in ("src", "dst")
        }
        starts, stops = np.ascontiguousarray(flows["start"]), np.ascontiguousarray(flows["end"])
        earliest, latest = starts.min(initial=1 << 62), stops.max(initial=0)
        numbers = np.full(len(flows), len(self._rules))
        for number, rule in reversed(list(enumerate(self._rules))):
            if (rule.start or 0) <= latest and (rule.end or latest) >= earliest:
                rows = self._rows_between(rule.networks, ends) if rule.networks else np.arange(len(flows))
                rows = rows[(stops[rows] >= (rule.start or 0)) & (starts[rows] <= (rule.end or latest))]
                if len(rows):
                    self._unused.discard(number)
                    numbers[rows] = number
        return pl.Series("label", [*(rule.label for rule in self._rules), NORMAL]).gather(numbers)

    def _rows_between(self, networks: dict[str, Network], ends: dict[str, _Ends]) -> np.ndarray:
        found = []
        for end_of in _EITHER_WAY:
            (end, network), *others = (
                (ends[end_of[name]], self._networks[one]) for name, one in networks.items()
            )
            rows = end.rows_in(network)
            for end, network in others:
                rows = end.kept_in(network, rows)
            found.append(rows)
        return np.concatenate(found)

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
        if any(time is not None and time // SECOND in SPREADSHEET_DAYS for time in (start, end)):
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
