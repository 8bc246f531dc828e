"""A few flows of each incident, with their features."""

from collections.abc import Callable
from ipaddress import ip_address

import numpy as np
import polars as pl

from wardwatch.addresses import address_column, address_number
from wardwatch.flows.schema import ClosedFlows, flow_frame
from wardwatch.incidents.incident import Incident

FLOWS_PER_INCIDENT = 25
# A flow may close before its incident opens, so the latest flows wait. Looking takes a while, so it is done seldom.
_LOOK_AT_ROWS, _ROWS_KEPT = 250_000, 50_000


class FlowSamples:
    def __init__(self, incidents_so_far: Callable[[], list[Incident]]) -> None:
        self._incidents_so_far = incidents_so_far
        self._waiting: list[ClosedFlows] = []
        self._samples: dict[tuple[str, str], pl.DataFrame] = {}

    def add(self, closed: ClosedFlows) -> None:
        self._waiting.append(ClosedFlows(*(rows.copy() for rows in closed)))
        if sum(len(part.flows) for part in self._waiting) >= _LOOK_AT_ROWS:
            self._look(self._incidents_so_far())

    def of(self, incidents: list[Incident]) -> dict[str, pl.DataFrame]:
        """By the incident's id."""
        self._look(incidents)
        return {
            one.id: self._samples[one.kind, one.subject]
            for one in incidents
            if (one.kind, one.subject) in self._samples
        }

    def _look(self, incidents: list[Incident]) -> None:
        waiting = ClosedFlows(*(_joined(parts) for parts in zip(*self._waiting, strict=True)))
        self._waiting = [ClosedFlows(*(rows[-_ROWS_KEPT:].copy() for rows in waiting))]
        known = {(one.kind, one.subject) for one in incidents}
        self._samples = {key: sample for key, sample in self._samples.items() if key in known}
        wanting = [
            one
            for one in incidents
            if len(self._samples.get((one.kind, one.subject), ())) < FLOWS_PER_INCIDENT
        ]
        matches = _matches(waiting.flows, wanting)
        frame = flow_frame(waiting.take(matches["row"].to_numpy()))
        for (number,), flows in frame.with_columns(matches["incident"]).group_by("incident"):
            key = wanting[number].kind, wanting[number].subject
            parts = [self._samples[key]] if key in self._samples else []
            sample = pl.concat([*parts, flows.drop("incident")]).unique(maintain_order=True)
            self._samples[key] = sample.head(FLOWS_PER_INCIDENT)


def _joined(parts: tuple[np.ndarray, ...]) -> np.ndarray:
    plain = f"V{parts[0].itemsize}"  # NumPy moves plain bytes far faster than records
    return np.concatenate([part.view(plain) for part in parts]).view(parts[0].dtype)


def _matches(flows: np.ndarray, incidents: list[Incident]) -> pl.DataFrame:
    """The first flows that overlap each incident in time, between two of its addresses."""
    pairs = {
        (number, *map(_number, ends), one.first_seen, one.last_seen)
        for number, one in enumerate(incidents)
        for source in one.sources + one.targets * one.lies_between_targets
        for target in one.targets
        for ends in ((source, target), (target, source))
    }
    schema = {"incident": pl.Int64, "src": pl.UInt128, "dst": pl.UInt128, "first": pl.Int64, "last": pl.Int64}
    ends = {end: address_column(flows[f"{end}_high"], flows[f"{end}_low"]) for end in ("src", "dst")}
    return (
        pl.DataFrame({**ends, "start": flows["start"], "end": flows["end"]})
        .with_row_index("row")
        .join(pl.DataFrame(list(pairs), schema, orient="row"), on=("src", "dst"))
        .filter(pl.col("start") <= pl.col("last"), pl.col("end") >= pl.col("first"))
        .sort("row")
        .filter(pl.int_range(pl.len()).over("incident") < FLOWS_PER_INCIDENT)
    )


def _number(address: str) -> int:
    return address_number(ip_address(address))
