"""A sliding window: flags every event that lies in a span of time in which its key reached a threshold."""

import numpy as np
import polars as pl

from wardwatch.grouping import NONE, number_groups
from wardwatch.kernels import Table, kernel, record

MAX_EVENTS_KEPT = 60_000

_KEY = record(total="f8", latest="i8")
_ITEM = record(events="i4", weight="f4")


class Window:
    """Events need the columns `tick`, `key` (a hash) and `weight`.

    With an `item` (a hash that covers the key too), each item counts once, with its latest weight.
    """

    def __init__(self, threshold: float, ticks: int) -> None:
        self._threshold, self._ticks = float(threshold), ticks
        self._kept: pl.DataFrame | None = None
        self._noticed = np.empty(0, np.int64)  # for each event that is kept, the tick at which it was flagged
        self._waiting = 0  # events at the end of those kept, which are not judged yet
        self.evicted = 0

    def advance(self, events: pl.DataFrame, now: int) -> pl.DataFrame | None:
        """The events of some weight that are newly flagged, each with the tick at which it was, as `noticed`."""
        if events.is_empty() and not self._waiting:
            return None
        judged = len(self._noticed) - self._waiting
        noticed = np.concatenate([self._noticed, np.full(events.height, NONE)])
        events = events if self._kept is None else self._kept.vstack(events).rechunk()
        ticks, weights = (events[name].to_numpy(writable=True) for name in ("tick", "weight"))
        # A tick is judged once all its events are in, so that where a batch ends does not matter.
        ready = max(judged, int(ticks.searchsorted(now)))
        if events.height - ready > MAX_EVENTS_KEPT // 2:
            ready = events.height
        unflagged = noticed == NONE
        keys, previous, last = number_groups(events["key"])
        items = number_groups(events["item"])[0] if "item" in events.columns else keys[:0]
        _flag(
            (ticks[:ready], keys, previous, items, weights),
            judged,
            (self._threshold, self._ticks),
            noticed,
            np.zeros(len(last), _KEY),
            np.zeros(len(items), _ITEM),
        )
        self._waiting = events.height - ready
        start = int(ticks.searchsorted(now - self._ticks))
        self._keep(events.slice(start), keys[start:], noticed[start:])
        flagged = np.flatnonzero(unflagged & (noticed != NONE) & (weights > 0))
        return events[flagged].hstack([pl.Series("noticed", noticed[flagged])]) if len(flagged) else None

    def _keep(self, events: pl.DataFrame, keys: Table, noticed: Table) -> None:
        """Over the cap, the oldest go: first those already flagged, then those alone under their key.

        A flood consists of such events, so a quiet attack inside it keeps its count.
        """
        excess = events.height - MAX_EVENTS_KEPT
        if excess > 0:
            unflagged = noticed == NONE
            worth = unflagged.astype(np.int8) + (unflagged & (np.bincount(keys)[keys] > 1))
            dropped = np.argsort(worth[: events.height - self._waiting], kind="stable")[:excess]
            self.evicted += int(np.count_nonzero(worth[dropped]))
            stays = np.delete(np.arange(events.height), dropped)
            events, noticed = events[stays], noticed[stays]
        self._kept, self._noticed = events, noticed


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
