"""Tells from their content what the inputs are, and opens them."""

from wardwatch.capture.timeline import Inputs, Progress, Timeline
from wardwatch.flows.source import Packets, Source
from wardwatch.logs.source import open_logs


def open_source(inputs: Inputs | Source, progress: Progress | None = None) -> Source:
    if isinstance(inputs, Source):
        return inputs
    if logs := open_logs(inputs, progress):
        return logs
    timeline = Timeline(inputs, progress)
    return Packets(timeline, timeline.reading)
