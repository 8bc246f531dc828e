"""A sliding window over events: flags every event that is part of a span in which its key reached a threshold."""

import numpy as np
import polars as pl

from wardwatch.kernels import Int, Record, Table, inline, kernel, record
from wardwatch.wire import mix

MAX_EVENTS_KEPT = 100_000

_KEY = record(hash="i8", total="f8", latest="i4")
_ITEM = record(hash="i8", events="i4", weight="f4")
_EVENT = record(key="i4", item="i4", previous="i4")
_NEVER = -1


class Window:
    """Events need the columns `tick`, `key` (a hash) and `weight`.

    With an `item` (a hash) as well, each item counts once under its key, with its latest weight.
    """

    def __init__(self, threshold: float, ticks: int) -> None:
        self._threshold, self._ticks = threshold, ticks
        self._kept: pl.DataFrame | None = None
        self.evicted = 0

    def advance(self, events: pl.DataFrame, now: int) -> pl.DataFrame:
        """The events that are newly flagged, each with the tick at which it was, as `noticed`."""
        events = events.with_columns(noticed=pl.lit(_NEVER, pl.Int64), judged=False)
        if self._kept is not None:
            events = pl.concat([self._kept, events], rechunk=True)
        # A tick is judged once all its events are in, so that where a batch ends does not matter.
        ready = events["tick"].search_sorted(now)
        if events.height - ready > MAX_EVENTS_KEPT:
            ready = events.height
        already_flagged = events["noticed"] != _NEVER
        if ready and not events["judged"][ready - 1]:
            events = events.with_columns(
                noticed=self._judge(events, ready), judged=pl.int_range(pl.len()) < ready
            )
        flagged = events.filter(~already_flagged & (events["noticed"] != _NEVER))
        self._keep(events[events["tick"].search_sorted(now - self._ticks) :])
        return flagged

    def _judge(self, events: pl.DataFrame, ready: int) -> pl.Series:
        def column(name: str) -> Table:
            return events[name].to_numpy(writable=True)

        noticed, distinct = column("noticed"), "item" in events.columns
        keys = column("key").view(np.int64)
        slots = 2 << ready.bit_length()
        _flag(
            (
                column("tick")[:ready],
                keys,
                column("item").view(np.int64) if distinct else keys[:0],
                column("weight"),
            ),
            int(events["judged"].sum()),
            (float(self._threshold), self._ticks),
            noticed,
            (np.full(slots, _NEVER, np.int32), np.empty(ready, _KEY)),
            (np.full(slots * distinct, _NEVER, np.int32), np.empty(ready * distinct, _ITEM)),
            np.empty(ready, _EVENT),
        )
        return pl.Series(noticed)

    def _keep(self, events: pl.DataFrame) -> None:
        """Over the cap, the oldest go: first those already flagged, then those alone under their key.

        A flood consists of such events, so a quiet attack inside it keeps its count.
        """
        excess = events.height - MAX_EVENTS_KEPT
        if excess > 0:
            worth = (events["noticed"] == _NEVER).to_numpy().astype(np.int8)
            if events.height - worth.sum() < excess:
                worth += worth & events["key"].is_duplicated().to_numpy()
            dropped = np.argsort(worth, kind="stable")[:excess]
            self.evicted += int(np.count_nonzero(worth[dropped]))
            stays = np.ones(events.height, bool)
            stays[dropped] = False
            events = events.filter(stays)
        self._kept = events


@kernel
def _flag(
    columns: tuple[Table, Table, Table, Table],
    judged: int,
    limit: tuple[float, int],
    noticed: Table,
    key_table: tuple[Table, Table],
    item_table: tuple[Table, Table],
    events: Table,
) -> None:
    """The first `judged` events only rebuild the totals."""
    ticks, key_hashes, item_hashes, weights = columns
    threshold, span = limit
    keys, items = key_table[1], item_table[1]
    key_count = item_count = oldest = tick_start = 0
    for row in range(len(ticks)):
        event = events[row]
        event.key = _number_of(key_table, key_hashes[row], key_count)
        key = keys[event.key]
        if event.key == key_count:
            key.total, key.latest = 0.0, _NEVER
            key_count += 1
        event.previous, key.latest = key.latest, row
        key.total += weights[row]
        if len(items):
            event.item = _number_of(item_table, mix(key_hashes[row], item_hashes[row]), item_count)
            item = items[event.item]
            if event.item == item_count:
                item.events, item.weight = 0, 0.0
                item_count += 1
            key.total -= item.weight
            item.events, item.weight = item.events + 1, weights[row]
        if row + 1 < len(ticks) and ticks[row + 1] == ticks[row]:
            continue
        while ticks[oldest] < ticks[row] - span:
            _expire(events[oldest], weights[oldest], keys, items)
            oldest += 1
        for member in range(max(tick_start, judged), row + 1):
            key = keys[events[member].key]
            earlier = key.latest if weights[member] > 0 and key.total >= threshold else _NEVER
            while earlier >= oldest and noticed[earlier] == _NEVER:
                noticed[earlier] = ticks[row]
                earlier = events[earlier].previous
        tick_start = row + 1


@inline
def _expire(event: Record, weight: float, keys: Table, items: Table) -> None:
    if len(items):
        item = items[event.item]
        item.events -= 1
        weight = 0.0 if item.events else item.weight
        item.weight -= weight
    keys[event.key].total -= weight


@inline
def _number_of(table: tuple[Table, Table], hashed: Int, unused: Int) -> Int:
    """The entry with this hash; if there is none, the entry `unused` becomes it."""
    slots, entries = table
    slot = hashed & (len(slots) - 1)
    while slots[slot] != _NEVER and entries[slots[slot]].hash != hashed:
        slot = (slot + 1) & (len(slots) - 1)
    if slots[slot] == _NEVER:
        slots[slot] = unused
        entries[unused].hash = hashed
    return slots[slot]
