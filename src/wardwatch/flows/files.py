"""Writes flows to Parquet or CSV as they come."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import polars as pl
from polars.io.plugins import register_io_source

from wardwatch.errors import InputError
from wardwatch.files import replacing
from wardwatch.flows.meter import BATCH_ROWS

TIME_FORMAT = "%Y-%m-%dT%H:%M:%S%.9fZ"


def write_flow_file(frames: Iterable[pl.DataFrame], schema: pl.Schema, path: Path) -> None:
    suffix = path.suffix.lower()
    if suffix not in (".parquet", ".csv"):
        raise InputError(f"cannot tell the format of {path}; end its name in .parquet or .csv")
    failures: list[BaseException] = []

    def source(*_: object) -> Iterator[pl.DataFrame]:
        try:
            yield from frames
        except BaseException as error:  # Polars would turn it into an error of its own
            failures.append(error)

    flows = register_io_source(source, schema=schema)
    with replacing(path) as partial, partial.open("wb") as file:
        if suffix == ".csv":
            flows.sink_csv(file, datetime_format=TIME_FORMAT)
        else:
            flows.sink_parquet(file, compression="lz4", statistics=False, row_group_size=BATCH_ROWS)
        if failures:
            raise failures[0]
