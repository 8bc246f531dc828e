"""Groups rows by a 64-bit hash of their key, which is several times faster than by the columns themselves."""

import secrets
from collections.abc import Sequence

import numpy as np
import polars as pl

from wardwatch.kernels import Table, kernel

NONE = -1
_LEAST, _SUM = 0, 2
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


def keys_of(rows: pl.DataFrame, columns: Sequence[str]) -> pl.Series:
    """Like `key_of`, but at once. Each query waits for Polars' threads, which adds up over thousands of them."""
    return pl.DataFrame([rows[name] for name in columns]).hash_rows(_SEED)


def add_up(
    rows: pl.DataFrame,
    by: Sequence[str],
    *,
    least: Sequence[str] = (),
    most: Sequence[str] = (),
    sums: Sequence[str] = (),
) -> pl.DataFrame:
    """One row a key, in the order of their appearance, with only the columns that are named."""
    groups, _, last = number_groups(keys_of(rows, by))
    totals = []
    for operation, names in enumerate((least, most, sums)):
        for name in names:
            values = rows[name].to_numpy().astype(np.int64)
            total = np.zeros(len(last), np.int64) if operation == _SUM else values[last]
            _fold(groups, values, operation, total)
            totals.append(pl.Series(name, total))
    return pl.DataFrame([rows[name] for name in by])[last].hstack(totals)


@kernel
def _fold(groups: Table, values: Table, operation: int, totals: Table) -> None:
    for row in range(len(groups)):
        total, value = totals[groups[row]], values[row]
        totals[groups[row]] = (
            total + value
            if operation == _SUM
            else min(total, value)
            if operation == _LEAST
            else max(total, value)
        )


def ranks_of(keys: pl.Series) -> Table:
    """For each row, how many earlier rows have its key."""
    ranks = number_groups(keys)[1]
    _count_earlier(ranks)
    return ranks


@kernel
def _count_earlier(previous: Table) -> None:
    for row in range(len(previous)):
        previous[row] = 0 if previous[row] == NONE else previous[previous[row]] + 1
