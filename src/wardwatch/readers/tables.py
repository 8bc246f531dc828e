"""The one reader of tables: files and folders, gzipped or not, in a format told from their content."""

import gzip
import io
import logging
import os
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, cast

import polars as pl

from wardwatch.errors import InputError
from wardwatch.readers.known import with_label_from_name
from wardwatch.readers.names import find_column, listed, name_key
from wardwatch.readers.text_tables import KeepsText, text_batches

log = logging.getLogger(__name__)

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

PARQUET_BATCH_ROWS = 100_000
MAX_PACKED_PARQUET_BYTES = 1 << 30  # its index is at its end, so from gzip or a pipe it is read whole
CAPTURE = "this is a packet capture; turn it into a table with `wardwatch flows`"
NOT_TABLES = {
    b"PK\x03\x04": "this is a workbook or a zip archive; save the table as CSV or Parquet",
    b"\xd0\xcf\x11\xe0": "this is a workbook; save the table as CSV or Parquet",
    b"\n\r\r\n": CAPTURE,
    **dict.fromkeys(map(bytes.fromhex, ("d4c3b2a1", "a1b2c3d4", "4d3cb2a1", "a1b23c4d")), CAPTURE),
}


def _parquet_batches(source: Path | bytes, keeps_text: KeepsText) -> Iterator[pl.DataFrame]:
    rows = pl.scan_parquet(source, glob=False, hive_partitioning=False)
    rows = rows.cast({name: pl.String for name in rows.collect_schema() if keeps_text(name)})
    # One slice at a time: a streaming query reads far ahead of a slow consumer.
    for start in range(0, max(rows.select(pl.len()).collect().item(), 1), PARQUET_BATCH_ROWS):
        yield rows.slice(start, PARQUET_BATCH_ROWS).collect()


def _whole(stream: io.BufferedIOBase) -> bytes:
    content = stream.read(MAX_PACKED_PARQUET_BYTES)
    if stream.read(1):
        raise InputError(f"Parquet of over {MAX_PACKED_PARQUET_BYTES >> 30} GB must be a plain file")
    return content


def _file_batches(path: Path, keeps_text: KeepsText, keep_empty: bool = False) -> Iterator[pl.DataFrame]:
    try:
        with ExitStack() as opened:
            stream: io.BufferedReader | gzip.GzipFile = opened.enter_context(path.open("rb"))
            if zipped := stream.peek(2).startswith(b"\x1f\x8b"):
                stream = opened.enter_context(gzip.GzipFile(fileobj=stream))
            magic = stream.peek(4)[:4]
            if magic in NOT_TABLES:
                raise InputError(NOT_TABLES[magic])
            if magic == b"PAR1":
                batches = _parquet_batches(
                    _whole(stream) if zipped or not path.is_file() else path, keeps_text
                )
            else:
                text = io.TextIOWrapper(cast(IO[bytes], stream), encoding="utf-8-sig", errors="replace")
                batches = text_batches(text, keeps_text, keep_empty)
            for batch in batches:
                yield with_label_from_name(batch, path)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (EOFError, gzip.BadGzipFile, zlib.error, pl.exceptions.PolarsError) as error:
        raise InputError(f"{path} is damaged or cut short: {str(error).splitlines()[0]}") from None


def _column_keys(path: Path) -> set[str]:
    return set(map(name_key, next(_file_batches(path, lambda _: True)).columns))


def _alike(keys: set[str], others: set[str]) -> bool:
    return 2 * len(keys & others) > max(len(keys), len(others))


def _folder_tables(folder: Path) -> list[Path]:
    """The folder's files that have the columns of its largest table."""
    visible = (
        p for p in folder.rglob("*") if not any(n.startswith(".") for n in p.relative_to(folder).parts)
    )
    files, columns = sorted(path for path in visible if path.is_file()), {}
    for path in files:
        try:
            columns[path] = _column_keys(path)
        except InputError as error:
            log.warning("left out %s", error)
    if not columns:
        raise InputError(f"the folder {folder} holds no table")
    largest = max(columns, key=lambda path: path.stat().st_size)
    others = [path for path in columns if not _alike(columns[path], columns[largest])]
    if others:
        log.warning("left out %s, with other columns than %s", listed([p.name for p in others]), largest.name)
    return [path for path in columns if path not in others]


def table_files(paths: Paths) -> list[Path]:
    """The files that the paths stand for, in order."""
    given = [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]
    if not given:
        raise InputError("no table was given")
    return [file for path in given for file in (_folder_tables(path) if path.is_dir() else [path])]


def read_batches(
    paths: Paths, *, as_text: bool | Collection[str] = False, keep_empty: bool = False
) -> Iterator[pl.DataFrame]:
    """The table's rows, in order, in frames of bounded size. Each frame's types come from its own values.

    `as_text` keeps all columns, or the named ones, as text. With `keep_empty`, a record of only separators
    is a row of nulls, unless no data follows it.
    """
    text_keys = set() if isinstance(as_text, bool) else set(map(name_key, as_text))
    files, names = table_files(paths), list[str]()
    for path in files:
        for batch in _file_batches(
            path, lambda name: as_text is True or name_key(name) in text_keys, keep_empty
        ):
            names = names or batch.columns
            if batch.columns != names:
                if not _alike(set(map(name_key, names)), set(map(name_key, batch.columns))):
                    raise InputError(f"{path} has other columns than {files[0]}")
                absent = [name for name in names if name not in batch.columns]
                respelled = {n: find_column(n, absent) or n for n in batch.columns if n not in names}
                batch = batch.rename(respelled)
                if absent := [name for name in absent if name not in batch.columns]:
                    log.warning("%s has no values for %s", path, listed(absent))
                batch = batch.with_columns(pl.lit(None).alias(name) for name in absent)
            yield batch


def read_table(
    paths: Paths, *, as_text: bool | Collection[str] = False, max_rows: int | None = None
) -> pl.DataFrame:
    """One frame from CSV, TSV, ARFF, Parquet, JSON Lines or Zeek files, or from folders of them.

    `as_text` keeps all columns, or the named ones, as text. Text is trimmed, and an empty cell is null.
    A table with more than `max_rows` is refused, and the rest of it is not read.
    """
    batches, rows = [], 0
    for batch in read_batches(paths, as_text=as_text):
        batches.append(batch)
        rows += batch.height
        if max_rows is not None and rows > max_rows:
            raise InputError(f"{paths} has more rows than the limit of {max_rows:,}")
    # A batch with no value in a column says nothing of that column's type.
    known = [
        b.with_columns(pl.lit(None).alias(c.name) for c in b if c.null_count() == len(c)) for b in batches
    ]
    table = pl.concat(known, how="diagonal_relaxed", rechunk=True)
    untyped = [name for name, dtype in table.schema.items() if dtype == pl.Null]
    return table.cast({name: batches[0].schema.get(name, pl.Null) for name in untyped})
