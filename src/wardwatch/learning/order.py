"""The time order of a table's rows, and which of them belong together."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from wardwatch.readers.names import find_column
from wardwatch.readers.times import AmbiguousDateError, parse_times


def time_values(column: pl.Series) -> np.ndarray:
    """Numbers that rise with time: seconds for dates, and a numeric column's own values. NaN if missing."""
    if column.dtype.is_numeric() or column.dtype in (pl.Time, pl.Duration, pl.Null):
        return column.cast(pl.Float64).to_numpy()
    if column.dtype == pl.String and column.str.contains(r"^\d{1,2}:\d\d").all():
        column = "2000-01-01 " + column
    try:
        return parse_times(column).dt.epoch("us").to_numpy() / 1e6
    except AmbiguousDateError:
        # Only the order matters here, and both readings may give the same one.
        one, other = (parse_times(column, day_first).dt.epoch("us") for day_first in (True, False))
        if not one.arg_sort().equals(other.arg_sort()):
            raise
        return one.to_numpy() / 1e6


@dataclass(frozen=True)
class RowOrder:
    """Says that rows have a real time order: by the `time` column, or else as they stand.

    Rows that agree in the `conversation` columns are one conversation, and likewise for `device`. With no
    such columns the whole table is one conversation.
    """

    time: str | None = None
    conversation: tuple[str, ...] = ()
    device: tuple[str, ...] = ()
    slack_seconds: float = 0

    @property
    def group_columns(self) -> list[str]:
        return list(dict.fromkeys([*self.conversation, *self.device]))

    def times(self, frame: pl.DataFrame) -> np.ndarray | None:
        """Each row's time, which for a row without one is that of the row above."""
        name = self.time and find_column(self.time, frame.columns)
        if not name:
            return None
        times = time_values(frame.get_column(name))
        missing = np.isnan(times)
        if missing.any():
            times = times[np.maximum.accumulate(np.where(missing, 0, np.arange(len(times))))]
        return np.nan_to_num(times, nan=-np.inf)

    def late_rows(self, times: np.ndarray, latest: float = -np.inf) -> int:
        """How many rows come after a later one."""
        return int((times < np.maximum(np.maximum.accumulate(times), latest) - self.slack_seconds).sum())

    def sort(self, frame: pl.DataFrame) -> np.ndarray:
        """Row numbers in time order."""
        times = self.times(frame)
        if times is None or not self.late_rows(times):
            return np.arange(frame.height)
        return np.argsort(times, kind="stable")
