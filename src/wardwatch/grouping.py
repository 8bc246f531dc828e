"""Groups rows by a 64-bit hash of their key, which is several times faster than by the columns themselves."""

import secrets

import numpy as np
import polars as pl

from wardwatch.kernels import Table, kernel

NONE = -1
_SEED = secrets.randbits(62)  # so that traffic cannot aim at one slot of a table


def key_of(*columns: str) -> pl.Expr:
    """A hash of the columns, which means nothing outside this process."""
    hashes = [pl.col(column).hash(_SEED + place) for place, column in enumerate(columns)]
    key = hashes[0]
    for other in hashes[1:]:
        key = key.hash(_SEED) ^ other
    return key


def number_groups(keys: pl.Series) -> tuple[Table, Table, Table]:
    """Each row's group, numbered as they appear; the row before it in its group, or NONE; each group's last row."""
    groups, previous, last = np.empty((3, len(keys)), np.int32)
    slots = np.full(2 << len(keys).bit_length(), NONE, np.int32)
    count = _number(keys.to_numpy(writable=True).view(np.int64), slots, groups, previous, last)
    return groups, previous, last[:count]


@kernel
def _number(keys: Table, slots: Table, groups: Table, previous: Table, last: Table) -> int:
    count = 0
    for row in range(len(keys)):
        slot = keys[row] & (len(slots) - 1)
        while slots[slot] != NONE and keys[slots[slot]] != keys[row]:
            slot = (slot + 1) & (len(slots) - 1)
        before = previous[row] = slots[slot]
        groups[row] = count if before == NONE else groups[before]
        count += before == NONE
        slots[slot] = last[groups[row]] = row
    return count
