"""Turns what kernels write into Polars columns."""

from functools import cache

import numpy as np
import polars as pl

from wardwatch.addresses import address_column
from wardwatch.kernels import Bytes, Table, inline, kernel

_WORTH_A_QUERY_BYTES = 50_000
_WIDTHS = (8, 4, 2, 1)
_BLOCK_ROWS = 128  # that stay in the fastest cache while each of their fields is copied


def frame_of(table: Table, rows: Table | None = None) -> pl.DataFrame:
    """One column a field. A pair of fields `x_high` and `x_low` becomes the address `x`."""
    fields = fields_of(table, rows)
    columns = {}
    for name, values in fields.items():
        if name.endswith("_high"):
            address = name.removesuffix("_high")
            columns[address] = address_column(values, fields[f"{address}_low"])
        elif not name.endswith("_low"):
            columns[name] = pl.Series(values)
    return pl.DataFrame(columns)


def fields_of(table: Table, rows: Table | None = None) -> dict[str, Table]:
    """Each field of a table, or of some of its rows, as an array of its own."""
    rows = np.arange(len(table)) if rows is None else rows
    layout, raw = _layout(table.dtype), table.view(np.uint8).reshape(len(table), table.itemsize)
    copies = [
        np.empty((len(names), len(rows)), f"u{width}")
        for width, (names, _) in zip(_WIDTHS, layout, strict=True)
    ]
    parts = [(raw.view(copy.dtype), places, copy) for (_, places), copy in zip(layout, copies, strict=True)]
    _transpose(rows, *parts)
    found = {
        name: values
        for (names, _), copy in zip(layout, copies, strict=True)
        for name, values in zip(names, copy, strict=True)
    }
    return {name: found[name].view(table.dtype[name]) for name in table.dtype.names}


def lines_of(text: Bytes) -> pl.Series:
    """One value for each line of ASCII."""
    if len(text) < _WORTH_A_QUERY_BYTES:
        return pl.Series(str(text.data, "ascii").splitlines(), dtype=pl.String)
    return pl.read_lines(text.tobytes()).to_series()


@cache
def _layout(row: np.dtype) -> list[tuple[list[str], Table]]:
    """For each width, the fields that have it, and their places in words of that width."""
    fields = dict(row.fields or {})
    names = [[name for name in fields if row[name].itemsize == width] for width in _WIDTHS]
    return [
        (of_width, np.array([fields[name][1] // width for name in of_width], np.int64))
        for width, of_width in zip(_WIDTHS, names, strict=True)
    ]


@kernel
def _transpose(rows: Table, longs: Table, words: Table, halves: Table, singles: Table) -> None:
    for start in range(0, len(rows), _BLOCK_ROWS):
        block = rows[start : start + _BLOCK_ROWS]
        _copy_block(block, start, longs)
        _copy_block(block, start, words)
        _copy_block(block, start, halves)
        _copy_block(block, start, singles)


@inline
def _copy_block(block: Table, start: int, part: Table) -> None:
    table, places, copies = part
    for field in range(len(places)):
        place, copy = np.uint64(places[field]), copies[field, start:]
        for number in range(len(block)):
            copy[np.uint64(number)] = table[np.uint64(block[number]), place]
