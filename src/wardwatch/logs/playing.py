"""Turns records into traffic, as the detectors know it from packets."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from wardwatch.capture.packets import ARP, NO_MAC, SECOND
from wardwatch.flows.activity import ACTIVITY
from wardwatch.flows.inspection import SIGHTING_EVERY_TICKS
from wardwatch.flows.inspector import Messages
from wardwatch.flows.meter import Metered
from wardwatch.flows.presence import describe_surroundings
from wardwatch.flows.schema import ClosedFlows
from wardwatch.flows.state import ATTEMPT_SLOTS, ATTEMPTS, PRESENCE, PRESENCE_SLOTS, State
from wardwatch.flows.traffic import Traffic
from wardwatch.grouping import keys_of, number_groups, ranks_of
from wardwatch.kernels import Table, kernel, record
from wardwatch.logs.harvest import ALERT, joined
from wardwatch.logs.slices import OpenFlows
from wardwatch.logs.tables import closed_flows, messages_of, table_of
from wardwatch.protocols.messages import MESSAGE, Kind

_ORDINARY_TTL = 64
_SPOKEN_PACKETS = 4  # the made-up sender of a flood sends fewer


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
            activity = table_of(slices.with_columns(pl.col("src_ttl").fill_null(_ORDINARY_TTL)), ACTIVITY)
            _describe(self._surroundings, activity)
            messages.append(_sightings(slices))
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


def _sightings(slices: pl.DataFrame) -> pl.DataFrame:
    """Who spoke, by the inspector's rules: the first and the last time in every two minutes."""
    state = pl.col("state")
    answered = (state != State.UNANSWERED.value) & pl.col("src_spoke")
    converses = (state == State.ANSWERED.value) | (state >= State.ESTABLISHED.value)
    # With no TTL to tell by, a MAC is its address's own if the flow stayed on the link.
    alike = (pl.col("src_high") == 0) & (pl.col("src_low") // 256 == pl.col("dst_low") // 256)
    ttl = pl.when(alike | pl.col("to_group") | (pl.col("protocol") == ARP)).then(_ORDINARY_TTL).otherwise(0)
    sides, repeats = [], ranks_of(keys_of(slices, ("src_high", "src_low", "tick")))
    for side, proven in (("src", converses & answered), ("dst", answered)):
        packets, has_ttl = pl.col(f"{side}_packets"), pl.col(f"{side}_ttl").is_not_null()
        is_real = (
            proven
            | pl.col("to_group")
            | (pl.col("protocol") == ARP)
            | (packets + pl.lit(pl.Series(repeats)) >= _SPOKEN_PACKETS)
        )
        is_real |= ~pl.col("is_new") | (pl.col("app") > 0) | (converses & (pl.col(f"{side}_payload") > 0))
        seen = (
            slices.lazy()
            .filter(packets > 0, is_real)
            .select(
                *("tick", "first", "last", "app"),
                src_high=f"{side}_high",
                src_low=f"{side}_low",
                src_mac=pl.when(has_ttl | (ttl > 0)).then(f"{side}_mac").otherwise(NO_MAC),
                value=pl.col(f"{side}_ttl").fill_null(ttl),
                code=proven.cast(pl.UInt16),
                period=pl.col("tick") // SIGHTING_EVERY_TICKS,
            )
            .collect(engine="in-memory")
        )
        _, previous, last = number_groups(keys_of(seen, seen.columns[3:]))
        sides += [
            seen.filter(previous < 0).with_columns(start="first"),
            seen[last].with_columns(start="last"),
        ]
    return pl.concat(sides).with_columns(kind=pl.lit(Kind.SIGHTING.value, pl.UInt8))
