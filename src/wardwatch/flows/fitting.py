"""Keeps a model to the flows that have its features. To a model, a value that a log lacks would look like news."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from wardwatch.flows.schema import LACKING_BITS, ClosedFlows

_NAMES_SHOWN = 3


class Fitting:
    def __init__(self, features: Iterable[str]) -> None:
        self._bits = {name: LACKING_BITS[name] for name in features if name in LACKING_BITS}
        self._lacked = self._unfit = self._flows = 0

    def of(self, closed: ClosedFlows) -> ClosedFlows:
        if "lacking" not in closed.flows.dtype.names:
            return closed
        lacking = closed.flows["lacking"] & sum(set(self._bits.values()))
        self._lacked |= int(np.bitwise_or.reduce(lacking))
        self._unfit, self._flows = self._unfit + int(np.count_nonzero(lacking)), self._flows + len(lacking)
        return closed.take(np.flatnonzero(lacking == 0))

    def left_out(self) -> str | None:
        """Why the model has not run on some flows."""
        names = [name for name, bit in self._bits.items() if bit & self._lacked]
        if not names:
            return None
        more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
        return (
            f"{self._unfit:,} of the logs' {self._flows:,} flows lack features that it was trained on "
            f"({', '.join(names[:_NAMES_SHOWN])}{more})"
        )


def lacking_columns(flows: pl.DataFrame) -> list[str]:
    """Those in which no flow from a log has a value. Any flow from packets has a size."""
    logged = flows.filter(pl.col("src_size_min").is_null(), pl.col("dst_size_min").is_null())
    return [name for name in LACKING_BITS if logged[name].null_count() == logged.height > 0]
