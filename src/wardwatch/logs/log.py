"""Reads one log, gzipped or not, from a file or a pipe, a block of whole rows at a time."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from io import BufferedReader
from pathlib import Path
from typing import cast

import polars as pl

from wardwatch.capture import gunzip
from wardwatch.capture.reader import STANDARD_INPUT
from wardwatch.errors import InputError
from wardwatch.logs.flow_files import FlowFile
from wardwatch.logs.harvest import MALFORMED, Harvest
from wardwatch.logs.recognition import HEAD_BYTES, PARQUET_MAGIC, NotALogError, Recognised, recognise
from wardwatch.threads import in_background

BLOCK_BYTES = 16 << 20
MAX_ROW_BYTES = 16 << 20  # an alert with its payload stays below a megabyte
_PARQUET_ROWS = 1 << 16


class Content:
    """A file's bytes, unpacked."""

    def __init__(self, file: BufferedReader) -> None:
        self.is_packed = file.peek(2).startswith(gunzip.MAGIC)
        self._file, self._stream = file, gunzip.Gunzip(file) if self.is_packed else file
        self.cut_off = self.damaged = False

    def read(self, most: int) -> bytes:
        """Empty at the end."""
        if not self.is_packed and self._file.seekable():
            return self._file.read(most)
        room, filled = memoryview(bytearray(min(most, HEAD_BYTES << 4))), 0
        parts = []
        try:
            while filled < most and not (self.cut_off or self.damaged):
                got = self._stream.readinto1(room[: most - filled])
                parts.append(bytes(room[:got]))
                filled += got
                if not got:
                    break
        except EOFError:
            self.cut_off = True
        except gunzip.DamagedGzipError:
            self.damaged = True
        return b"".join(parts)

    def read_lines(self, about: int) -> bytes:
        """As `read`, but a plain file's block runs on to the end of a line, and so need not be copied to be cut."""
        if self.is_packed or not self._file.seekable():
            return self.read(about)
        start = self._file.tell()
        self._file.seek(about, 1)
        rest = len(self._file.readline(HEAD_BYTES))
        self._file.seek(start)
        return self._file.read(about + rest)

    def skip(self, count: int) -> None:
        if not self.is_packed:
            self._file.seek(count, 1)
        while self.is_packed and count and (skipped := self.read(min(count, BLOCK_BYTES))):
            count -= len(skipped)


def name_of(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


def head_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return Content(file).read(HEAD_BYTES)


def check_log(head: bytes, path: Path) -> None:
    """Raises an InputError that says why this is no log."""
    if head.startswith(PARQUET_MAGIC):
        _parquet_cells(path)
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


def read_parquet(path: Path) -> Iterator[Harvest]:
    try:
        table = _parquet_cells(path)
        rows = table.select(pl.len()).collect().item()
        for start in range(0, rows, _PARQUET_ROWS):
            harvest, cells = Harvest(), table.slice(start, _PARQUET_ROWS).collect()
            FlowFile().read(cells, harvest)
            harvest.rows, harvest.bytes_read = cells.height, path.stat().st_size * cells.height // rows
            yield harvest
    except pl.exceptions.PolarsError as error:
        raise InputError(f"this Parquet file is damaged ({str(error).splitlines()[0][:100]})") from None


def _parquet_cells(path: Path) -> pl.LazyFrame:
    if not path.is_file():
        raise InputError("Parquet cannot be read from a pipe; give the file's name")
    table = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    try:
        names = table.collect_schema().names()
    except (pl.exceptions.PolarsError, OSError):
        raise InputError("this Parquet file is damaged, cut off or gzipped") from None
    if not FlowFile.fits(names):
        raise NotALogError("this table is not one that `wardwatch flows` wrote, so it cannot be scanned")
    meanings = FlowFile.meanings(names)
    return table.select(
        (pl.col(meanings[name]) if name in meanings else pl.lit(None, pl.String)).alias(name)
        for name in FlowFile.spellings
    )


def files_in(folder: Path) -> list[Path]:
    """Through links too, since Zeek's `current` is one."""
    files, visited = [], set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        place = os.path.realpath(parent)
        if place in visited:
            folders.clear()
        else:
            visited.add(place)
            files += [path for name in names if (path := Path(parent, name)).is_file()]
    return sorted(files)
