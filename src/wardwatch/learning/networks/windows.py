"""Windows of consecutive rows."""

import numpy as np
from numpy.typing import ArrayLike


def _sortable(keys: np.ndarray) -> np.ndarray:
    return keys.astype(str) if keys.dtype == object else keys


def window_rows(row_count: int, window: int, groups: ArrayLike | None = None) -> np.ndarray:
    """For each row, the last `window` rows of its group, oldest first and itself last.

    A group's first row stands in for the rows before it.

    >>> window_rows(4, 2, groups=["a", "b", "a", "a"]).tolist()
    [[0, 0], [1, 1], [0, 2], [2, 3]]
    """
    keys = np.zeros(row_count) if groups is None else _sortable(np.asarray(groups))
    order = np.argsort(keys, kind="stable")
    group_starts = np.searchsorted(keys[order], keys[order])
    places = np.arange(row_count)[:, None] + np.arange(1 - window, 1)
    windows = np.empty_like(places)
    windows[order] = order[np.maximum(places, group_starts[:, None])]
    return windows
