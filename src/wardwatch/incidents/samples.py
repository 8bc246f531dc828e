"""A few flows of each incident, with their features."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from ipaddress import ip_address

import numpy as np
import polars as pl

from wardwatch.addresses import address_column, address_number
from wardwatch.flows.schema import ClosedFlows, flow_frame
from wardwatch.grouping import keys_of, number_groups, ranks_of
from wardwatch.incidents.incident import Incident
from wardwatch.wire import ADDRESSES

FLOWS_PER_INCIDENT = 25
MAX_FLOWS_KEPT = 50_000
# A flow may close before its incident opens, so the latest flows wait. Sifting takes a while, so it is done seldom.
_SIFT_AT_ROWS, _ROWS_WAITING = 150_000, 30_000
_CROWD = 1000
_SMALL_PART = 5000  # a live sensor brings a few flows at a time, and each part costs a query
_SPANS = {"src": pl.UInt128, "dst": pl.UInt128, "first": pl.Int64, "last": pl.Int64, "group": pl.Int64}


class FlowSamples:
    """`of_interest` gives spans of time between two addresses that are, or may yet become, part of an incident."""

    def __init__(self, of_interest: Callable[[], pl.DataFrame]) -> None:
        self._of_interest = of_interest
        self._kept = ClosedFlows.empty()
        self._waiting: list[ClosedFlows] = []

    def add(self, closed: ClosedFlows) -> None:
        if not len(closed.flows):
            return
        part = closed.take(_telling_rows(closed.flows))
        if self._waiting and len(self._waiting[-1].flows) < _SMALL_PART:
            part = _joined([self._waiting.pop(), part])
        self._waiting.append(part)
        if sum(len(part.flows) for part in self._waiting) >= _SIFT_AT_ROWS:
            older, self._waiting = self._waiting, []
            while sum(len(part.flows) for part in self._waiting) < _ROWS_WAITING:
                self._waiting.insert(0, older.pop())
            kept, matches = self._sifted(older, self._of_interest())
            self._kept = kept.take(matches["row"].unique().sort().tail(MAX_FLOWS_KEPT).to_numpy())

    def of(self, incidents: Sequence[Incident]) -> dict[str, pl.DataFrame]:
        """By the incident's id."""
        kept, matches = self._sifted(self._waiting, spans_of(incidents))
        flows = flow_frame(kept.take(matches["row"].to_numpy())).with_columns(matches["group"])
        samples = flows.partition_by("group", include_key=False, as_dict=True)
        return {incidents[number].id: sample for (number,), sample in samples.items()}

    def _sifted(self, parts: list[ClosedFlows], spans: pl.DataFrame) -> tuple[ClosedFlows, pl.DataFrame]:
        spans = pl.concat([spans, spans.with_columns(src="dst", dst="src")]).unique()
        matching = [
            part.take(_matches(part.flows, spans)["row"].unique().sort().to_numpy()) for part in parts
        ]
        kept = _joined([self._kept, *matching])
        return kept, _matches(kept.flows, spans)


def spans_of(incidents: Sequence[Incident]) -> pl.DataFrame:
    """Between each source and each target, with the incident's place in the list as `group`."""
    spans = [
        (_number(source), _number(target), one.first_seen, one.last_seen, group)
        for group, one in enumerate(incidents)
        for source in one.sources + one.targets * one.lies_between_targets
        for target in one.targets
    ]
    return pl.DataFrame(spans, _SPANS, orient="row")


def _telling_rows(flows: np.ndarray) -> np.ndarray:
    """Only the first flows between two hosts, and of a flood's forged sources only the first."""
    ends = pl.DataFrame({name: flows[name] for name in ADDRESSES})
    pair, source, target = (
        keys_of(ends, [name for name in ADDRESSES if name.startswith(start)]) for start in ("", "src", "dst")
    )
    sources = number_groups(source)[0]
    in_crowd = (np.bincount(sources)[sources] == 1) & (ranks_of(target) >= _CROWD)
    return np.flatnonzero((ranks_of(pair) < FLOWS_PER_INCIDENT) & ~in_crowd)


def _joined(parts: Sequence[ClosedFlows]) -> ClosedFlows:
    filled = [part for part in parts if len(part.flows)] or parts[:1]  # a log's flows have a field more
    return ClosedFlows(*map(_joined_tables, zip(*filled, strict=True)))


def _joined_tables(parts: Sequence[np.ndarray]) -> np.ndarray:
    plain = f"V{parts[0].itemsize}"  # NumPy moves plain bytes far faster than records
    return np.concatenate([part.view(plain) for part in parts]).view(parts[0].dtype)


def _matches(flows: np.ndarray, spans: pl.DataFrame) -> pl.DataFrame:
    """The `row` of the first flows that overlap a span of each `group`."""
    ends = {end: address_column(flows[f"{end}_high"], flows[f"{end}_low"]) for end in ("src", "dst")}
    return (
        pl.LazyFrame({**ends, "start": flows["start"], "end": flows["end"]})
        .with_row_index("row")
        .join(spans.lazy(), on=("src", "dst"))
        .filter(pl.col("start") <= pl.col("last"), pl.col("end") >= pl.col("first"))
        .group_by("group")
        .agg(pl.col("row").unique().sort().head(FLOWS_PER_INCIDENT))
        .explode("row")
        .collect(engine="in-memory")
    )


@lru_cache(maxsize=1 << 16)
def _number(address: str) -> int:
    return address_number(ip_address(address))
