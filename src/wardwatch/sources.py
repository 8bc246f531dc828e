"""Tells from their content what the inputs are, and opens them."""

from os import PathLike

from wardwatch.capture.timeline import Inputs, Progress, Timeline
from wardwatch.flows import export
from wardwatch.flows.source import Packets, Source
from wardwatch.flows.summary import Summary
from wardwatch.logs.source import open_logs


def open_source(inputs: Inputs | Source, progress: Progress | None = None) -> Source:
    if isinstance(inputs, Source):
        return inputs
    if logs := open_logs(inputs, progress):
        return logs
    timeline = Timeline(inputs, progress)
    return Packets(timeline, timeline.reading)


def write_flows(
    inputs: Inputs,
    output: str | PathLike[str],
    *,
    labels: str | PathLike[str] | None = None,
    sample: int = 1,
    progress: Progress | None = None,
) -> Summary:
    """Write the flows of captures or logs to a .parquet or .csv file. With `sample`, one packet in so many counts."""
    opened = open_logs(inputs, progress) or inputs
    return export.write_flows(opened, output, labels=labels, sample=sample, progress=progress)
