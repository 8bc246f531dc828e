"""Large arrays whose memory is used again: fresh pages cost more than the kernels that fill them."""

import sys

import numpy as np
from numpy.typing import DTypeLike

from wardwatch.kernels import Bytes, Table

_SMALL_BYTES = 1 << 18
_MOST_KEPT = 5


class Recycler:
    """Hands out arrays like `np.empty`, for one thread. Memory comes back when nothing refers to it any more."""

    def __init__(self) -> None:
        self._blocks: list[Bytes] = [np.empty(0, np.uint8)]
        self._references_when_free = sys.getrefcount(self._blocks[0])

    def empty(self, rows: int, dtype: DTypeLike) -> Table:
        size = rows * np.dtype(dtype).itemsize
        if size < _SMALL_BYTES:
            return np.empty(rows, dtype)
        free = [
            n
            for n in range(len(self._blocks))
            if sys.getrefcount(self._blocks[n]) == self._references_when_free
        ]
        block = next((self._blocks[n] for n in free if size <= len(self._blocks[n]) <= 4 * size), None)
        if block is None:
            block = np.empty(size + size // 8, np.uint8)
            if len(self._blocks) >= _MOST_KEPT:
                del self._blocks[free[0] if free else 0]
            self._blocks.append(block)
        return block[:size].view(dtype)
