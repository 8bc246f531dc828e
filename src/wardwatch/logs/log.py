"""Reads one log, gzipped or not, from a file or a pipe, a block of whole rows at a time."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack
from io import BufferedReader
from pathlib import Path
from typing import cast

import polars as pl

from wardwatch.capture.reader import STANDARD_INPUT
from wardwatch.errors import InputError
from wardwatch.logs.content import BLOCK_BYTES, Content, name_of
from wardwatch.logs.harvest import MALFORMED, Harvest
from wardwatch.logs.parquet import parquet_cells, read_parquet
from wardwatch.logs.recognition import HEAD_BYTES, PARQUET_MAGIC, Recognised, recognise
from wardwatch.threads import in_background

MAX_ROW_BYTES = 16 << 20  # an alert with its payload stays below a megabyte


def check_log(head: bytes, path: Path) -> None:
    """Raises an InputError that says why this is no log."""
    if head.startswith(PARQUET_MAGIC):
        parquet_cells(path)
    else:
        recognise(head, str(path))


class TextLog:
    """Takes a log's bytes in any pieces. `position` counts those of the rows that it has read."""

    def __init__(self, recognised: Recognised, position: int = 0) -> None:
        self._format, self._dialect, self._rows_start = recognised
        self.position, self._unread = position, b""

    def add(self, data: bytes) -> Harvest:
        return self.read(self.divide(data))

    def divide(self, data: bytes) -> list[pl.DataFrame]:
        """The first half of `add`. It may run in another thread than `read`."""
        end = data.rfind(self._dialect.row_end) + 1
        if not end:
            if len(self._unread) + len(data) > MAX_ROW_BYTES:
                raise InputError(f"a row is longer than the limit of {MAX_ROW_BYTES >> 20} MB")
            self._unread += data
            return []
        block = self._unread + memoryview(data)[:end] if self._unread else data[:end]
        self._unread = data[end:]
        return self._cells(block)

    def read(self, divided: list[pl.DataFrame]) -> Harvest:
        harvest = Harvest()
        for cells in divided:
            if cells.height:
                self._format.read(cells, harvest)
                harvest.rows += cells.height
        return harvest

    def finish(self, cut_off: bool = False) -> Harvest:
        """The last row may lack its line break."""
        block, self._unread = self._unread, b""
        harvest = self.read(self._cells(b"" if cut_off else block))
        if cut_off and block.strip():
            harvest.rows = harvest.skipped[MALFORMED] = 1
        return harvest

    def _cells(self, block: bytes) -> list[pl.DataFrame]:
        rows = block[max(self._rows_start - self.position, 0) :]
        self.position += len(block)
        return list(self._dialect.cells(rows)) if rows and not rows.isspace() else []


def read_log(path: Path) -> Iterator[Harvest]:
    """A whole file, block by block. It shares no state with others, so any process may run it."""
    rows = malformed = 0
    try:
        with ExitStack() as files:
            piped = path == STANDARD_INPUT
            file = cast(BufferedReader, sys.stdin.buffer if piped else files.enter_context(path.open("rb")))
            for harvest in _harvests(path, file):
                rows, malformed = rows + harvest.rows, malformed + harvest.skipped[MALFORMED]
                yield harvest
    except InputError as error:
        raise InputError(f"{name_of(path)}: {error}") from None
    if malformed:
        harvest = Harvest()
        problem = f"{name_of(path)}: {malformed:,} of {rows:,} rows lack a readable time, address or protocol"
        (harvest.damage if malformed == rows else harvest.warnings)[problem] = None
        yield harvest


def _harvests(path: Path, file: BufferedReader) -> Iterator[Harvest]:
    content = Content(file)
    if file.peek(4).startswith(PARQUET_MAGIC):
        yield from read_parquet(path)
        return
    first, position = content.read_lines(BLOCK_BYTES), 0
    log = TextLog(recognise(first[:HEAD_BYTES], str(path)))

    def divided(block: bytes) -> Iterator[tuple[list[pl.DataFrame], int]]:
        while block:
            yield log.divide(block), file.tell() if file.seekable() else log.position
            block = content.read_lines(BLOCK_BYTES)

    for cells, reached in in_background(divided(first), ahead=1):
        harvest = log.read(cells)
        harvest.bytes_read, position = reached - position, reached
        yield harvest
    harvest = log.finish(content.cut_off or content.damaged)
    if content.damaged:
        harvest.damage[f"{name_of(path)} is damaged; the rest of it could not be read"] = None
    elif content.cut_off:
        harvest.warnings[f"{name_of(path)} is cut off"] = None
    yield harvest
