"""Captures to a file of flows."""

from collections.abc import Iterator
from dataclasses import replace
from os import PathLike
from pathlib import Path

import polars as pl

from wardwatch.capture.timeline import Inputs, Progress, Timeline
from wardwatch.files import check_output
from wardwatch.flows.files import write_flow_file
from wardwatch.flows.meter import Meter
from wardwatch.flows.schema import ClosedFlows, flow_frame
from wardwatch.flows.summary import Summary, summarise
from wardwatch.threads import in_background


def write_flows(
    inputs: Inputs,
    output: str | PathLike[str],
    *,
    labels: str | PathLike[str] | None = None,
    sample: int = 1,
    progress: Progress | None = None,
) -> Summary:
    """Write the flows of captures to a .parquet or .csv file. With `sample`, only one packet in so many counts."""
    timeline, meter, labeller = (
        Timeline(inputs, progress),
        Meter(activity=False, closed=True, sample=sample),
        None,
    )
    check_output(Path(output), [*timeline.paths, *([Path(labels)] if labels else [])])
    if labels:
        from wardwatch.flows.labels import Labels

        labeller = Labels(Path(labels))

    def frame(closed: ClosedFlows) -> pl.DataFrame:
        return flow_frame(closed).with_columns([labeller.of(closed.flows)] if labeller else [])

    def frames() -> Iterator[pl.DataFrame]:
        for metered in in_background(meter.run(in_background(timeline))):
            yield frame(metered.closed)

    write_flow_file(frames(), frame(ClosedFlows.empty()).schema, Path(output))
    summary = summarise(meter, timeline.reading, {})
    return replace(summary, warnings=summary.warnings + labeller.warnings()) if labeller else summary
