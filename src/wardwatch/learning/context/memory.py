"""Each group's latest rows, in bounded memory, and the kernel that turns them into features."""

from enum import IntEnum
from typing import Any

import numpy as np

from wardwatch.kernels import Int, inline, kernel

MAX_GROUPS = 1 << 14  # beyond this, the group that has been silent longest is forgotten
HISTORY = 32
# The usual level follows a signal over about this many rows, and so outlasts a short attack.
LEVEL_ROWS = 64

OLDER, NEWER, CHAINED, ROWS = range(4)


class Kind(IntEnum):
    STEP = 0  # the size of the change from the row before
    LOWEST = 1  # the least of the last `span` rows, less the usual level
    HIGHEST = 2
    MEAN = 3  # the mean of the last `span` rows
    EARLIER = 4  # the value `span` rows ago, less the usual level


@inline
def _unlink(links: np.ndarray, slot: Int) -> None:
    links[links[slot, OLDER], NEWER] = links[slot, NEWER]
    links[links[slot, NEWER], OLDER] = links[slot, OLDER]


@inline
def _slot_of(table: Any, key: Int) -> Int:
    """The key's slot, made the newest. Slot 0 ends every list, and counts the groups ever admitted."""
    buckets, keys, links = table
    bucket = key % len(buckets)
    slot = buckets[bucket]
    while slot and keys[slot] != key:
        slot = links[slot, CHAINED]
    if slot:
        _unlink(links, slot)
    else:
        links[0, ROWS] += 1
        slot = links[0, ROWS]
        if slot >= len(keys):
            slot = links[0, NEWER]
            _unlink(links, slot)
            before = buckets[keys[slot] % len(buckets)]
            if before == slot:
                buckets[keys[slot] % len(buckets)] = links[slot, CHAINED]
            else:
                while links[before, CHAINED] != slot:
                    before = links[before, CHAINED]
                links[before, CHAINED] = links[slot, CHAINED]
        keys[slot], links[slot, ROWS], links[slot, CHAINED] = key, 0, buckets[bucket]
        buckets[bucket] = slot
    newest = links[0, OLDER]
    links[slot, OLDER], links[slot, NEWER] = newest, 0
    links[newest, NEWER] = slot
    links[0, OLDER] = slot
    return slot


@inline
def _feature(kind: Int, span: Int, history: np.ndarray, seen: Int, level: Any) -> Any:
    """`history` is a ring whose latest value is at `seen`, the number of rows before it."""
    value = history[seen & (HISTORY - 1)]
    if kind == Kind.STEP:
        return abs(value - history[max(seen - 1, 0) & (HISTORY - 1)])
    if kind == Kind.EARLIER:
        return history[max(seen - span, 0) & (HISTORY - 1)] - level
    rows = min(span, seen + 1)
    lowest, highest, total = value, value, value
    for back in range(1, rows):
        earlier = history[(seen - back) & (HISTORY - 1)]
        lowest, highest, total = min(lowest, earlier), max(highest, earlier), total + earlier
    if kind == Kind.MEAN:
        return total / np.float32(rows)
    return (lowest if kind == Kind.LOWEST else highest) - level


@kernel
def _advance(
    table: Any,
    state: Any,
    keys: np.ndarray,
    times: np.ndarray,
    signals: np.ndarray,
    features: np.ndarray,
    out: np.ndarray,
) -> None:
    histories, levels, spreads, last_times = state
    links = table[2]
    for row in range(len(keys)):
        slot = _slot_of(table, keys[row])
        seen = links[slot, ROWS]
        links[slot, ROWS] += 1
        gap = times[row] - last_times[slot] if seen else 0.0
        last_times[slot] = times[row]
        rate = np.float32(1 / min(seen + 1, LEVEL_ROWS))
        for signal in range(len(signals) + 1):
            if signal < len(signals):
                value = signals[signal, row]
            else:
                value = np.float32(np.log1p(1000 * gap) if 0 < gap < np.inf else 0)
            if np.isnan(value):  # a missing value repeats the one before it
                value = histories[slot, signal, (seen - 1) & (HISTORY - 1)] if seen else np.float32(0)
            histories[slot, signal, seen & (HISTORY - 1)] = value
            if not seen:
                levels[slot, signal], spreads[slot, signal] = value, 0
            # Steps are clipped to the usual spread, so the level behaves like a median.
            error = value - levels[slot, signal]
            spread = spreads[slot, signal] + rate * (abs(error) - spreads[slot, signal])
            levels[slot, signal] += rate * min(max(error, -spread), spread)
            spreads[slot, signal] = spread
        for index in range(len(features)):
            signal, kind, span = features[index, 0], features[index, 1], features[index, 2]
            out[index, row] = _feature(kind, span, histories[slot, signal], seen, levels[slot, signal])


class GroupMemory:
    """Follows `signal_count` signals for each group, and after them the time since the group's last row."""

    def __init__(self, signal_count: int, max_groups: int = MAX_GROUPS) -> None:
        slots, width = max_groups + 1, signal_count + 1
        self._table = (
            np.zeros(2 * max_groups, np.int64),
            np.zeros(slots, np.int64),
            np.zeros((slots, 4), np.int64),
        )
        self._state = (
            np.zeros((slots, width, HISTORY), np.float32),
            np.zeros((slots, width), np.float32),
            np.zeros((slots, width), np.float32),
            np.zeros(slots),
        )

    @property
    def forgotten(self) -> int:
        """How many times a group gave way to a new one."""
        _, keys, links = self._table
        return max(int(links[0, ROWS]) - len(keys) + 1, 0)

    def advance(
        self, keys: np.ndarray, times: np.ndarray, signals: np.ndarray, features: np.ndarray
    ) -> np.ndarray:
        """Take in rows, and give each row's features: one for each (signal, kind, span) in `features`."""
        if features.size and not 0 <= features[:, 0].min() <= features[:, 0].max() <= len(signals):
            raise ValueError("a context feature reads a signal that is not there")
        out = np.empty((len(features), len(keys)), np.float32)
        keys, times = np.array(keys, np.int64), np.array(times, np.float64)
        _advance(self._table, self._state, keys, times, signals, features, out)
        return out
