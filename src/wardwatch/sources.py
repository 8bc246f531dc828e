"""Tells from their content what the inputs are, and opens them."""

from wardwatch.capture.timeline import Inputs, Progress, Timeline
from wardwatch.flows.source import Packets, Source


def open_source(inputs: Inputs | Source, progress: Progress | None = None) -> Source:
    if isinstance(inputs, Source):
        return inputs
    timeline = Timeline(inputs, progress)
    return Packets(timeline, timeline.reading)
