"""Turns records into traffic, as the detectors know it from packets."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from wardwatch.capture.packets import SECOND
from wardwatch.flows.activity import ACTIVITY
from wardwatch.flows.inspector import Messages
from wardwatch.flows.meter import Metered
from wardwatch.flows.presence import describe_surroundings
from wardwatch.flows.schema import ClosedFlows
from wardwatch.flows.state import ATTEMPT_SLOTS, ATTEMPTS, PRESENCE, PRESENCE_SLOTS
from wardwatch.flows.traffic import Traffic
from wardwatch.kernels import Table, kernel, record
from wardwatch.logs.harvest import ALERT, joined
from wardwatch.logs.sightings import ORDINARY_TTL, Sightings
from wardwatch.logs.slices import OpenFlows
from wardwatch.logs.tables import closed_flows, messages_of, table_of
from wardwatch.protocols.messages import MESSAGE


@dataclass
class LoggedTraffic(Traffic):
    alerts: pl.DataFrame = field(default_factory=pl.DataFrame)  # another sensor's, with their `tick`


class _Surroundings(NamedTuple):
    """As much of the meter's memory as `describe_surroundings` uses."""

    meter: Table
    presence: Table
    attempts: Table
    sides: Table


class Player:
    def __init__(self, with_flows: bool, batch_rows: int) -> None:
        self._with_flows, self._batch_rows = with_flows, batch_rows
        self.open_flows, self.tick = OpenFlows(), 0
        self._flows = self._notes = pl.DataFrame(schema={"at": pl.Int64})
        self._sightings = Sightings()
        self._surroundings = _Surroundings(
            np.zeros(1, record(tick="i8")),
            np.zeros(PRESENCE_SLOTS, PRESENCE),
            np.zeros(ATTEMPT_SLOTS, ATTEMPTS),
            np.zeros(2, record(packets="i8")),
        )

    def add(self, flows: pl.DataFrame | None, notes: pl.DataFrame | None) -> None:
        """Completed flows and other records, none of them before `tick`."""
        if flows is not None:
            self.open_flows.add(flows)
            if self._with_flows:
                self._flows = _queued(self._flows, flows)
        if notes is not None:
            self._notes = _queued(self._notes, notes)

    def play(self, until: int) -> Iterator[LoggedTraffic]:
        """All that falls in or before a tick. More of that tick may be added later."""
        while True:
            tick = until
            while (due := self.open_flows.due(tick)).sum() > 2 * self._batch_rows and tick > self.tick + 1:
                tick = (self.tick + tick + 1) // 2
            if due.any() or tick == until:
                yield self._traffic(tick, due)
            self.tick = tick
            if tick == until:
                return

    def _traffic(self, tick: int, due: Table) -> LoggedTraffic:
        flows, self._flows = _split(self._flows, tick)
        notes, self._notes = _split(self._notes, tick)
        activity, messages, alerts = np.empty(0, ACTIVITY), [], pl.DataFrame()
        if due.any():
            slices = self.open_flows.take(due)
            activity = table_of(slices.with_columns(pl.col("src_ttl").fill_null(ORDINARY_TTL)), ACTIVITY)
            _describe(self._surroundings, activity)
            messages.append(self._sightings.of(activity, slices))
        if notes.height:
            notes = notes.with_columns(tick=pl.col("at") // SECOND)
            alerts = notes.filter(kind=ALERT)
            messages.append(notes.filter(pl.col("kind") != ALERT))
        inspected = Messages(np.empty(0, MESSAGE), np.empty(0, np.uint8))
        if any(map(len, messages)):
            inspected = messages_of(joined(messages).sort("tick", maintain_order=True))
        closed = closed_flows(flows) if flows.height else ClosedFlows.empty()
        return LoggedTraffic(tick, Metered(tick, activity, closed), inspected, alerts=alerts)


def _queued(queue: pl.DataFrame, records: pl.DataFrame) -> pl.DataFrame:
    return joined([queue, records]).sort("at", maintain_order=True) if queue.height else records


def _split(queue: pl.DataFrame, tick: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    count = queue["at"].search_sorted((tick + 1) * SECOND)
    return queue.head(count), queue.slice(count)


@kernel
def _describe(surroundings: _Surroundings, activity: Table) -> None:
    source, destination = surroundings.sides[0], surroundings.sides[1]
    for place in range(len(activity)):
        row = activity[place]
        surroundings.meter[0].tick = row.tick
        source.packets, destination.packets = row.src_packets, row.dst_packets
        describe_surroundings(surroundings, row, source, destination, row)  # type: ignore[arg-type]
