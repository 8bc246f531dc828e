"""Traffic as detectors see it: the activity, messages and closed flows of a run of ticks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from wardwatch.capture.packets import PacketBatch
from wardwatch.columns import frame_of
from wardwatch.flows.inspector import Inspector, Messages
from wardwatch.flows.meter import Meter, Metered
from wardwatch.flows.metering import PLACEMENT
from wardwatch.protocols.messages import Kind


@dataclass
class Traffic:
    """Rows come in the order of their ticks, and no row with a tick before `tick` will follow."""

    tick: int
    metered: Metered
    inspected: Messages

    @cached_property
    def activity(self) -> pl.DataFrame:
        return frame_of(self.metered.activity)

    def messages(self, *kinds: Kind) -> pl.LazyFrame:
        return self._messages.lazy().filter(pl.any_horizontal(pl.col("kind") == kind.value for kind in kinds))

    @cached_property
    def _messages(self) -> pl.DataFrame:
        return self.inspected.frame().with_columns(first="time", last="time")


def observe(batches: Iterable[PacketBatch], meter: Meter, inspector: Inspector) -> Iterator[Traffic]:
    for batch in batches:
        placements = np.empty(len(batch.packets), PLACEMENT)
        inspected_until = int(meter.totals.tick)
        for metered in meter.add(batch.packets, placements):
            yield Traffic(inspected_until, metered, inspector.take())
        for tick in inspector.add(batch, placements):
            yield Traffic(tick, meter.take(), inspector.take())
    for metered in meter.finish():
        yield Traffic(metered.tick, metered, inspector.take())
