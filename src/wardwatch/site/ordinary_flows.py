"""Keeps a bounded sample of flows for the site's model: whole hours of whole sources, so that context survives."""

import polars as pl

from wardwatch.baseline.hours import HOUR_TICKS
from wardwatch.baseline.unlike import Rationing, flow_ends
from wardwatch.flows.schema import ClosedFlows, flow_frame

MAX_FLOWS = 150_000
ENDS = "end_"  # before the columns that say whose a flow is, as opposed to its features


class OrdinaryFlows:
    def __init__(self, earlier: pl.DataFrame | None) -> None:
        self._parts = [] if earlier is None else [earlier]
        self._rationing, self._luck_needed = Rationing(), 0

    def add(self, closed: ClosedFlows) -> None:
        ends = flow_ends(closed)
        rationed = self._rationing.rows_of(ends, ends["address"])
        rows = rationed.filter(ends[rationed].select(_luck("") >= self._luck_needed).to_series()).to_numpy()
        self._parts.append(flow_frame(closed.take(rows)).hstack(ends[rows].rename(lambda name: ENDS + name)))
        if sum(map(len, self._parts)) > 2 * MAX_FLOWS:
            self.rows()

    def rows(self) -> pl.DataFrame:
        flows = pl.concat(self._parts, rechunk=True)
        flows = flows.unique(
            ("start", "protocol", "src_addr", "dst_addr", "src_port", "dst_port"), maintain_order=True
        )
        if flows.height > MAX_FLOWS:
            self._luck_needed = flows.select(_luck(ENDS).top_k(MAX_FLOWS).min()).item()
            flows = flows.filter(_luck(ENDS) >= self._luck_needed)
        self._parts = [flows]
        return flows


def ends_of(flows: pl.DataFrame) -> pl.DataFrame:
    return flows.select(pl.selectors.starts_with(ENDS)).rename(lambda name: name.removeprefix(ENDS))


def features_of(flows: pl.DataFrame) -> pl.DataFrame:
    return flows.drop(pl.selectors.starts_with(ENDS))


def _luck(prefix: str) -> pl.Expr:
    """The same for all flows of one source in one hour, and the same in every run."""
    return (pl.col(f"{prefix}address").hash(1) ^ (pl.col(f"{prefix}tick") // HOUR_TICKS).hash(2)) // 2
