"""Meters batches of packets into activity, closed flows and messages."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from wardwatch.buffers import Recycler
from wardwatch.capture.packets import PACKET, PacketBatch
from wardwatch.flows.activity import ACTIVITY
from wardwatch.flows.clock import tick_for
from wardwatch.flows.metering import END_OF_TIME, PLACEMENT, Output, meter_packets
from wardwatch.flows.schema import ClosedFlows
from wardwatch.flows.state import MAX_OPEN_FLOWS, new_memory
from wardwatch.kernels import Record, Table

BATCH_ROWS = 1 << 16


@dataclass(frozen=True)
class Metered:
    """What the meter has to tell. Nothing with an earlier tick than `tick` will follow."""

    tick: int
    activity: Table
    closed: ClosedFlows


class Meter:
    def __init__(
        self,
        *,
        activity: bool,
        closed: bool,
        sample: int = 1,
        capacity: int = MAX_OPEN_FLOWS,
        batch_rows: int = BATCH_ROWS,
    ) -> None:
        self.memory = new_memory(capacity, sample, activity)
        shapes = [
            (activity * batch_rows, ACTIVITY),
            *((closed * batch_rows, rows.dtype) for rows in ClosedFlows.empty()),
        ]
        self._output_makers = [partial(Recycler().empty, *shape) for shape in shapes]
        self._output = self._new_output()

    @property
    def totals(self) -> Record:
        return self.memory.meter[0]

    def add(self, packets: Table, placements: Table, until: int = 0) -> Iterator[Metered]:
        """Yields whenever the output is full. Fills in each packet's placement."""
        row = 0
        while (row := meter_packets(self.memory, packets, row, until, placements, self._output)) >= 0:
            yield self.take()

    def wait_until(self, second: int) -> Iterator[Metered]:
        """Let time pass as if a packet of this second had come."""
        if self.totals.packets and second > self.totals.second:
            tick = tick_for(second, int(self.totals.tick), self.memory.clock_offsets.copy())
            yield from self.add(np.empty(0, PACKET), np.empty(0, PLACEMENT), int(tick))

    def finish(self) -> Iterator[Metered]:
        """Report and close every open flow."""
        yield from self.add(np.empty(0, PACKET), np.empty(0, PLACEMENT), END_OF_TIME)
        yield self.take()

    def take(self) -> Metered:
        totals, (activity, *closed) = self.totals, self._output
        taken = Metered(
            int(totals.tick),
            activity[: totals.reports],
            ClosedFlows(*(rows[: totals.closed] for rows in closed)),
        )
        totals.reports = totals.closed = 0
        self._output = self._new_output()
        return taken

    def run(self, batches: Iterable[PacketBatch]) -> Iterator[Metered]:
        for batch in batches:
            yield from self.add(batch.packets, np.empty(len(batch.packets), PLACEMENT))
        yield from self.finish()

    def _new_output(self) -> Output:
        return Output(*(make() for make in self._output_makers))
