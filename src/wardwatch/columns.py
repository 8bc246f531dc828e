"""Turns what kernels write into Polars columns."""

import numpy as np
import polars as pl

from wardwatch.addresses import address_column
from wardwatch.kernels import Bytes, Table


def frame_of(table: Table, with_addresses: bool = True) -> pl.DataFrame:
    """One column a field. A pair of fields `x_high` and `x_low` becomes the address `x`."""
    columns = {}
    for name in table.dtype.names or ():
        if name.endswith("_high") and with_addresses:
            address = name.removesuffix("_high")
            columns[address] = address_column(table[name], table[f"{address}_low"])
        elif not name.endswith(("_high", "_low")):
            columns[name] = pl.Series(np.ascontiguousarray(table[name]))
    return pl.DataFrame(columns)


def lines_of(text: Bytes) -> pl.Series:
    """One value for each line of ASCII."""
    return pl.read_lines(text.tobytes()).to_series() if len(text) else pl.Series(dtype=pl.String)
