"""The recordings that tests read."""

from pathlib import Path

import polars as pl

from wardwatch.capture.timeline import Timeline
from wardwatch.flows.inspector import Inspector
from wardwatch.flows.meter import Meter
from wardwatch.flows.traffic import observe

SSH = Path(__file__).parent / "fixtures" / "ssh"


def messages_of(path, *kinds):
    meter = Meter(activity=False, closed=False, capacity=64)
    return pl.concat(
        traffic.messages(*kinds).collect() for traffic in observe(Timeline(path), meter, Inspector(64, 4096))
    )
