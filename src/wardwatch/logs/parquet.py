"""Reads a flow file that is Parquet, a block of rows at a time."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from wardwatch.errors import InputError
from wardwatch.logs.flow_files import FlowFile
from wardwatch.logs.harvest import Harvest
from wardwatch.logs.recognition import NotALogError

_PARQUET_ROWS = 1 << 16


def read_parquet(path: Path) -> Iterator[Harvest]:
    try:
        table = parquet_cells(path)
        rows = table.select(pl.len()).collect().item()
        for start in range(0, rows, _PARQUET_ROWS):
            harvest, cells = Harvest(), table.slice(start, _PARQUET_ROWS).collect()
            FlowFile().read(cells, harvest)
            harvest.rows, harvest.bytes_read = cells.height, path.stat().st_size * cells.height // rows
            yield harvest
    except pl.exceptions.PolarsError as error:
        raise InputError(f"this Parquet file is damaged ({str(error).splitlines()[0][:100]})") from None


def parquet_cells(path: Path) -> pl.LazyFrame:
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
