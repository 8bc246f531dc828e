"""Captures or logs to a file of flows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Protocol, runtime_checkable

import polars as pl

from wardwatch.capture.timeline import Inputs, Progress, Timeline
from wardwatch.errors import InputError
from wardwatch.files import check_output
from wardwatch.flows.files import write_flow_file
from wardwatch.flows.meter import Meter
from wardwatch.flows.schema import ClosedFlows, flow_frame
from wardwatch.flows.summary import Summary, summarise
from wardwatch.threads import in_background


@runtime_checkable
class Logged(Protocol):
    """Flows that another sensor has metered, as `wardwatch.logs.source.open_logs` gives them."""

    paths: Sequence[Path]

    def flows(self) -> Iterator[ClosedFlows]: ...

    def summary(self) -> Summary: ...


class _Captured:
    def __init__(self, inputs: Inputs, sample: int, progress: Progress | None) -> None:
        self._timeline, self._meter = (
            Timeline(inputs, progress),
            Meter(activity=False, closed=True, sample=sample),
        )
        self.paths: Sequence[Path] = self._timeline.paths

    def flows(self) -> Iterator[ClosedFlows]:
        return (metered.closed for metered in self._meter.run(in_background(self._timeline)))

    def summary(self) -> Summary:
        return summarise(self._meter, self._timeline.reading, {})


def write_flows(
    inputs: Inputs | Logged,
    output: str | PathLike[str],
    *,
    labels: str | PathLike[str] | None = None,
    sample: int = 1,
    progress: Progress | None = None,
) -> Summary:
    """Write flows to a .parquet or .csv file. With `sample`, only one packet in so many counts."""
    if sample > 1 and isinstance(inputs, Logged):
        raise InputError("a log has no packets to sample; leave out --sample")
    source, labeller = inputs if isinstance(inputs, Logged) else _Captured(inputs, sample, progress), None
    check_output(Path(output), [*source.paths, *([Path(labels)] if labels else [])])
    if labels:
        from wardwatch.flows.labels import Labels

        labeller = Labels(Path(labels))

    def frame(closed: ClosedFlows) -> pl.DataFrame:
        return flow_frame(closed).with_columns([labeller.of(closed.flows)] if labeller else [])

    write_flow_file(
        map(frame, in_background(source.flows())), frame(ClosedFlows.empty()).schema, Path(output)
    )
    summary = source.summary()
    return replace(summary, warnings=summary.warnings + labeller.warnings()) if labeller else summary
