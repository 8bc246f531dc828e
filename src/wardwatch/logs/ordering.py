"""Puts records in the order of their times. Sensors log a flow when it ends, which may be days after it began."""

import tempfile
from collections.abc import Iterable, Iterator
from typing import IO, NamedTuple

import polars as pl

from wardwatch.logs.harvest import joined

ROWS_IN_MEMORY = 500_000
# A run's first pieces are small: they hold its few long flows, and have to be loaded long before the rest.
_FIRST_PIECES, _PIECE_ROWS = (0, 64, 512, 4096), 1 << 15


class _Piece(NamedTuple):
    earliest: int
    offset: int  # in the temporary file
    length: int


def in_order(parts: Iterable[pl.DataFrame], rows_in_memory: int = ROWS_IN_MEMORY) -> Iterator[pl.DataFrame]:
    """Sorted by `at`, and else as they came. What does not fit in memory waits in a private temporary file."""
    held: list[pl.DataFrame] = []
    pieces: list[_Piece] = []
    with tempfile.SpooledTemporaryFile(1 << 20) as spill:
        for part in parts:
            held.append(part)
            if sum(map(len, held)) >= rows_in_memory:
                pieces += _spilled(_sorted(held), spill)
                held = []
        if pieces:
            yield from _merged(pieces + (_spilled(_sorted(held), spill) if held else []), spill)
        elif held:
            yield _sorted(held)


def _sorted(parts: list[pl.DataFrame]) -> pl.DataFrame:
    rows = joined(parts)
    return rows if rows["at"].is_sorted() else rows.sort("at", maintain_order=True)


def _spilled(run: pl.DataFrame, spill: IO[bytes]) -> list[_Piece]:
    starts = [
        start
        for start in (*_FIRST_PIECES, *range(_PIECE_ROWS, run.height, _PIECE_ROWS))
        if start < run.height
    ]
    pieces = []
    for start, end in zip(starts, [*starts[1:], run.height], strict=True):
        packed = run[start:end].write_ipc(None, compression="lz4").getbuffer()
        pieces.append(_Piece(run["at"][start], spill.tell(), spill.write(packed)))
    return pieces


def _merged(pieces: list[_Piece], spill: IO[bytes]) -> Iterator[pl.DataFrame]:
    """Every record that comes before the next piece's first is in hand once the pieces before it are."""
    pieces.sort()
    loaded: dict[int, pl.DataFrame] = {}
    ready: list[pl.DataFrame] = []
    for piece, following in zip(pieces, [*pieces[1:], None], strict=True):
        spill.seek(piece.offset)
        loaded[piece.offset] = pl.read_ipc(spill.read(piece.length))
        for offset, rows in sorted(loaded.items()):
            # Among records of one time, those of an earlier piece come first.
            count = rows.height
            if following:
                count = rows["at"].search_sorted(
                    following.earliest, "right" if offset < following.offset else "left"
                )
            ready += [rows.head(count)] if count else []
            loaded[offset] = rows.slice(count)
        loaded = {offset: rows for offset, rows in loaded.items() if rows.height}
        if ready and (not following or sum(map(len, ready)) >= 3 * _PIECE_ROWS):
            yield _sorted(ready)
            ready = []
