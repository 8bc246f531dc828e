"""Traffic as detectors see it: the activity, messages and closed flows of a run of ticks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from wardwatch.capture.packets import PacketBatch
from wardwatch.columns import frame_of, lines_of
from wardwatch.flows.inspector import Inspector, Messages
from wardwatch.flows.meter import Meter, Metered
from wardwatch.flows.metering import PLACEMENT
from wardwatch.kernels import Table
from wardwatch.protocols.messages import MESSAGE, WITH_TEXT, Kind

_NO_TEXT = pl.Series("text", dtype=pl.String)


class Pause(NamedTuple):
    """A live source has no more packets for now, and none from before `second` will follow."""

    second: int
    positions: dict[str, Any] | None = None


@dataclass
class Traffic:
    """Rows come in the order of their ticks, and no row with a tick before `tick` will follow."""

    tick: int
    metered: Metered
    inspected: Messages
    positions: dict[str, Any] | None = None  # from which a live source can go on after these ticks
    _messages: dict[tuple[Kind, ...], pl.LazyFrame] = field(default_factory=dict)

    @cached_property
    def activity(self) -> pl.DataFrame:
        return frame_of(self.metered.activity)

    def messages(self, *kinds: Kind) -> pl.LazyFrame:
        if kinds not in self._messages:
            rows = np.flatnonzero(np.logical_or.reduce([self._kinds == kind.value for kind in kinds]))
            texts = (
                self._texts[rows]["text"]
                if len(rows) and not WITH_TEXT.isdisjoint(kinds)
                else _NO_TEXT.clear(len(rows))
            )
            self._messages[kinds] = (
                _message_frame(self.inspected.rows, rows, texts) if len(rows) else _no_messages()
            )
        return self._messages[kinds]

    @cached_property
    def _kinds(self) -> Table:
        return np.ascontiguousarray(self.inspected.rows["kind"])

    @cached_property
    def _texts(self) -> pl.DataFrame:
        return lines_of(self.inspected.text).to_frame("text")


def _message_frame(table: Table, rows: Table | None, texts: pl.Series) -> pl.LazyFrame:
    frame = frame_of(table, rows)
    return frame.hstack([texts, frame["time"].rename("first"), frame["time"].rename("last")]).lazy()


@cache
def _no_messages() -> pl.LazyFrame:
    return _message_frame(np.empty(0, MESSAGE), None, _NO_TEXT)


def observe(batches: Iterable[PacketBatch | Pause], meter: Meter, inspector: Inspector) -> Iterator[Traffic]:
    for batch in batches:
        if isinstance(batch, Pause):
            for metered in meter.wait_until(batch.second):
                yield Traffic(metered.tick, metered, inspector.take())
            yield Traffic(int(meter.totals.tick), meter.take(), inspector.take(), batch.positions)
            continue
        placements = np.empty(len(batch.packets), PLACEMENT)
        inspected_until = int(meter.totals.tick)
        for metered in meter.add(batch.packets, placements):
            yield Traffic(inspected_until, metered, inspector.take())
        for tick in inspector.add(batch, placements):
            yield Traffic(tick, meter.take(), inspector.take())
    for metered in meter.finish():
        yield Traffic(metered.tick, metered, inspector.take())
