"""The time order of a table's rows, and which of them belong together."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from wardwatch.readers.names import find_column
from wardwatch.readers.times import AmbiguousDateError, parse_times
from wardwatch.readers.values import without_missing

HOUR, DAY = 3600, 86_400
EARLIEST_EPOCH = 9e8  # seconds, in 1998


def _over_days(times: np.ndarray, previous: float) -> np.ndarray:
    """Times of day, counted on past each midnight. Only the rows above a row decide its day."""
    known = np.flatnonzero(~np.isnan(times))
    if not known.size:
        return times
    first = times[known[0]]
    days_before = (previous - first // DAY * DAY) // DAY if np.isfinite(previous) else 0
    steps = np.diff(times[known], prepend=previous - days_before * DAY if np.isfinite(previous) else first)
    # A row may be up to an hour late, across midnight too. A longer step back is the next day.
    turns = (steps < -HOUR).astype(int) - (steps > DAY - HOUR)
    shuffled = (steps < 0).mean() > 0.25 and (turns > 0).sum() > max(5, len(steps) / 100)
    times = times.copy()
    times[known] += DAY * (days_before + (0 if shuffled else turns.cumsum()))
    return times


def time_values(column: pl.Series, previous: float = -np.inf) -> np.ndarray:
    """Numbers that rise with time: seconds for dates, and a numeric column's own values. NaN if missing.

    `previous` is the time of the row above the first, from which a time of day takes its date.
    """
    if column.dtype.is_numeric() or column.dtype in (pl.Duration, pl.Null):
        times = column.cast(pl.Float64).to_numpy()
        unset = times == 0
        if unset.any() and EARLIEST_EPOCH < times[times > 0].min(initial=np.inf) < np.inf:
            return np.where(unset, np.nan, times)
        return times
    if column.dtype == pl.Time:
        column = column.dt.to_string("%H:%M:%S%.f")
    if column.dtype in (pl.String, pl.Categorical, pl.Enum):
        column = without_missing(column.cast(pl.String))
        if column.str.contains(r"^\d{1,2}:\d\d").all():
            dated = ("2000-01-01 " + column).rename(column.name)
            return _over_days(parse_times(dated).dt.epoch("us").to_numpy() / 1e6, previous)
    try:
        return parse_times(column).dt.epoch("us").to_numpy() / 1e6
    except AmbiguousDateError:
        # Only the order matters here, and both readings may give the same one.
        one = parse_times(column, day_first=True).dt.epoch("us")
        other = parse_times(column, day_first=False, strict=False).dt.epoch("us").fill_null(one)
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

    def times(self, frame: pl.DataFrame, previous: float = -np.inf) -> np.ndarray | None:
        """Each row's time, which for a row without one is that of the row above, or else `previous`."""
        name = self.time and find_column(self.time, frame.columns)
        if not name:
            return None
        times = time_values(frame.get_column(name), previous)
        missing = np.isnan(times)
        if missing.any():
            times = times[np.maximum.accumulate(np.where(missing, 0, np.arange(len(times))))]
        return np.nan_to_num(times, nan=previous)

    def late_rows(self, times: np.ndarray, latest: float = -np.inf) -> int:
        """How many rows come after a later one."""
        return int((times < np.maximum(np.maximum.accumulate(times), latest) - self.slack_seconds).sum())

    def sort(self, frame: pl.DataFrame) -> np.ndarray:
        """Row numbers in time order."""
        times = self.times(frame)
        if times is None or not self.late_rows(times):
            return np.arange(frame.height)
        return np.argsort(times, kind="stable")
