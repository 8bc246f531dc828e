"""A sliding window: flags every event that lies in a span of time in which its key reached a threshold."""

import numpy as np
import polars as pl

from wardwatch.grouping import NONE, number_groups
from wardwatch.kernels import Table, kernel, record

MAX_EVENTS_KEPT = 100_000

_KEY = record(total="f8", latest="i8")
_ITEM = record(events="i4", weight="f4")


class Window:
    """Events need the columns `tick`, `key` (a hash) and `weight`.

    With an `item` (a hash that covers the key too), each item counts once, with its latest weight.
    """

    def __init__(self, threshold: float, ticks: int) -> None:
        self._threshold, self._ticks = float(threshold), ticks
        self._kept: pl.DataFrame | None = None
        self._waiting = 0  # events at the end of those kept, which are not judged yet
        self.evicted = 0

    def advance(self, events: pl.DataFrame, now: int) -> pl.DataFrame | None:
        """The events that are newly flagged, each with the tick at which it was, as `noticed`."""
        if events.is_empty() and not self._waiting:
            return None
        unjudged = self._waiting + events.height
        events = events.with_columns(noticed=pl.lit(NONE, pl.Int64))
        events = events if self._kept is None else pl.concat([self._kept, events], rechunk=True)
        ticks, judged = events["tick"].to_numpy(writable=True), events.height - unjudged
        # A tick is judged once all its events are in, so that where a batch ends does not matter.
        ready = max(judged, int(ticks.searchsorted(now)))
        if events.height - ready > MAX_EVENTS_KEPT // 2:
            ready = events.height
        noticed = events["noticed"].to_numpy(writable=True).copy()
        unflagged = noticed == NONE
        keys, previous, last = number_groups(events["key"])
        items = number_groups(events["item"])[0] if "item" in events.columns else keys[:0]
        _flag(
            (ticks[:ready], keys, previous, items, events["weight"].to_numpy(writable=True)),
            judged,
            (self._threshold, self._ticks),
            noticed,
            np.zeros(len(last), _KEY),
            np.zeros(len(items), _ITEM),
        )
        events = events.with_columns(noticed=noticed)
        self._waiting = events.height - ready
        self._keep(events, keys, int(ticks.searchsorted(now - self._ticks)))
        return events.filter(unflagged & (noticed != NONE))

    def _keep(self, events: pl.DataFrame, keys: Table, start: int) -> None:
        """Over the cap, the oldest go: first those already flagged, then those alone under their key.

        A flood consists of such events, so a quiet attack inside it keeps its count.
        """
        events, keys = events[start:], keys[start:]
        excess = events.height - MAX_EVENTS_KEPT
        if excess > 0:
            unflagged = events["noticed"].to_numpy() == NONE
            worth = unflagged.astype(np.int8) + (unflagged & (np.bincount(keys)[keys] > 1))
            dropped = np.argsort(worth[: events.height - self._waiting], kind="stable")[:excess]
            self.evicted += int(np.count_nonzero(worth[dropped]))
            stays = np.ones(events.height, bool)
            stays[dropped] = False
            events = events.filter(stays)
        self._kept = events


@kernel
def _flag(
    columns: tuple[Table, Table, Table, Table, Table],
    judged: int,
    limit: tuple[float, int],
    noticed: Table,
    keys: Table,
    items: Table,
) -> None:
    """The first `judged` events only rebuild the totals."""
    ticks, key_numbers, previous, item_numbers, weights = columns
    threshold, span = limit
    oldest = tick_start = 0
    for row in range(len(ticks)):
        key = keys[key_numbers[row]]
        key.latest = row
        key.total += weights[row]
        if len(items):
            item = items[item_numbers[row]]
            key.total -= item.weight
            item.events, item.weight = item.events + 1, weights[row]
        if row + 1 < len(ticks) and ticks[row + 1] == ticks[row]:
            continue
        while ticks[oldest] < ticks[row] - span:
            expired = weights[oldest]
            if len(items):
                item = items[item_numbers[oldest]]
                item.events -= 1
                expired = 0.0 if item.events else item.weight
                item.weight -= expired
            keys[key_numbers[oldest]].total -= expired
            oldest += 1
        for member in range(max(tick_start, judged), row + 1):
            key = keys[key_numbers[member]]
            earlier = key.latest if weights[member] > 0 and key.total >= threshold else NONE
            while earlier >= oldest and noticed[earlier] == NONE:
                noticed[earlier] = ticks[row]
                earlier = previous[earlier]
        tick_start = row + 1
