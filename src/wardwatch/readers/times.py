"""The one parser of dates and times as people and programs spell them."""

import polars as pl

from wardwatch.errors import InputError
from wardwatch.readers.values import without_missing

UTC_TIME = pl.Datetime("ns", "UTC")
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH = r"(?:\d{1,2}|[a-z]{3,9})"
DATE_AND_TIME = (
    rf"^(?P<first>\d{{4}}|{MONTH})(?P<mark>[-/. ])\s*(?P<second>{MONTH})(?:[-/.,]\s*|\s+)(?P<third>\d{{1,4}})"
    r"(?:(?:t|,?\s+|_|-)(?P<hour>\d{1,2})[:.](?P<minute>\d\d)(?:[:.](?P<seconds>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r"\s*(?P<half>[ap])?(?:\.?m\.?)?)?"
    r"\s*(?:z|utc|gmt)?\s*(?:(?P<sign>[+-])(?P<zone_hours>\d{1,2}?):?(?P<zone_minutes>\d\d)??)?$"
)
COMPACT = r"^((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)"
EPOCH = r"^(?P<whole>\d{1,19})(?:[.,](?P<fraction>\d*))?$"
SPREADSHEET_DAYS = range(30_000, 60_000)  # since 1900, which is how a spreadsheet holds a date


class AmbiguousDateError(InputError):
    """The day cannot be told from the month or the year."""


def _nanoseconds(fraction: pl.Expr) -> pl.Expr:
    return fraction.fill_null("").str.pad_end(9, "0").str.head(9).cast(pl.Int64)


def _from_epoch(text: pl.Series) -> pl.Series:
    """Seconds since 1970; or milli-, micro- or nanoseconds, where seconds would lie past the year 5000."""
    whole = pl.col("whole").cast(pl.Int64, strict=False).cast(pl.Int128)
    unit = pl.lit(1)
    for limit, nanoseconds in ((10**17, 10**3), (10**14, 10**6), (10**11, 10**9)):
        unit = pl.when(whole < limit).then(nanoseconds).otherwise(unit)
    exact = whole * unit + _nanoseconds(pl.col("fraction")) * unit // 10**9
    parts = text.str.extract_groups(EPOCH).struct.unnest()
    return parts.select(exact.cast(pl.Int64, strict=False).cast(UTC_TIME)).to_series()


def _is_day_first(text: pl.Series, parts: pl.DataFrame) -> bool:
    """Settle 01/02/2024 from the column's other dates."""
    first, second = (pl.col(name).cast(pl.Int32, strict=False) for name in ("first", "second"))
    open_dates = parts.select(first, second, "mark", text=text).filter(first <= 31, second.is_not_null())
    day_first = open_dates.filter((first > 12) | (pl.col("mark") == "."))["text"]
    month_first = open_dates.filter(second > 12)["text"]
    unclear = open_dates.filter(first != second)["text"]
    fix = "write dates as year-month-day"
    if len(day_first) and len(month_first):
        raise InputError(f"'{text.name}' has both '{day_first[0]}' and '{month_first[0]}'; {fix}")
    if len(unclear) and not len(day_first) and not len(month_first):
        raise AmbiguousDateError(f"'{unclear[0]}' in '{text.name}' could be day/month or month/day; {fix}")
    return bool(len(day_first))


def _has_short_year_first(text: pl.Series, parts: pl.DataFrame, *, must_know: bool) -> bool:
    """Settle 24-01-15 by which end changes more often. With slashes or dots, a short year is commonly last."""
    first, month, third = (pl.col(name).cast(pl.Int32, strict=False) for name in ("first", "second", "third"))
    dates = parts.with_columns(text=text).drop_nulls("first")
    is_short = pl.all_horizontal(pl.col("first", "third").str.contains(r"^\d\d$"))
    if dates.is_empty() or dates.filter(is_short, month <= 12, third.is_between(1, 31)).height < dates.height:
        return False
    firsts, thirds = dates["first"].n_unique(), dates["third"].n_unique()
    unclear = dates.filter(first != third)["text"]
    if must_know and thirds == firsts + (dates["mark"][0] != "-") and len(unclear):
        raise AmbiguousDateError(
            f"'{unclear[0]}' in '{text.name}' could begin or end with the year; write it with four digits"
        )
    return thirds > firsts


def _from_calendar(text: pl.Series, day_first: bool | None) -> pl.Series:
    tidy = (
        text.str.replace(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+", "")
        .str.replace(r"(\d)(?:st|nd|rd|th)\b", "$1")
        .str.replace(COMPACT + r"t?(\d\d)(\d\d)(\d\d)", "$1-$2-$3 $4:$5:$6")
        .str.replace(COMPACT + "$", "$1-$2-$3")
    )
    parts = tidy.str.extract_groups(DATE_AND_TIME).struct.unnest()
    first, second, third = pl.col("first"), pl.col("second"), pl.col("third")
    if _has_short_year_first(text, parts, must_know=day_first is None):
        parts = parts.with_columns(first="20" + first)
    if day_first is None:
        day_first = _is_day_first(text, parts)
    year_first = first.str.contains(r"^\d{4}$")
    month_second = year_first | second.str.contains("[a-z]") | (first.str.contains(r"\d") & day_first)
    year = pl.when(year_first).then(first).otherwise(third)
    month = pl.when(month_second).then(second).otherwise(first).str.head(3)
    day = pl.when(year_first).then(third).when(month_second).then(first).otherwise(second)
    date = pl.concat_str(
        pl.when(year.str.len_bytes() == 2).then("20" + year).otherwise(year),
        month.replace({name: str(number) for number, name in enumerate(MONTHS, 1)}),
        day,
        separator="-",
    ).str.to_date("%Y-%m-%d", strict=False)

    hour, minute, seconds, zone_hours, zone_minutes = (
        pl.col(name).cast(pl.Int64).fill_null(0)
        for name in ("hour", "minute", "seconds", "zone_hours", "zone_minutes")
    )
    valid = (hour <= 24) & (minute < 60) & (seconds <= 60) & date.dt.year().is_between(1700, 2260)
    hour = pl.when(pl.col("half").is_null()).then(hour).otherwise(hour % 12 + 12 * (pl.col("half") == "p"))
    offset = (zone_hours * 60 + zone_minutes) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    epoch = ((date.cast(pl.Int64) * 24 + hour) * 60 + minute - offset) * 60 + seconds
    exact = pl.when(valid).then(epoch * 10**9 + _nanoseconds(pl.col("fraction")))
    return parts.select(exact.cast(UTC_TIME)).to_series()


def parse_times(series: pl.Series, day_first: bool | None = None, *, strict: bool = True) -> pl.Series:
    """Times in UTC, to the nanosecond, from epoch numbers, ISO 8601 and common calendar spellings.

    A time with no zone is UTC. An empty value, `n/a` or the like is null. Whether 01/02/2024 is in January
    is told by `day_first` or by the column's other dates, and refused where neither tells. Unless `strict`,
    a value that is no time is null too.
    """
    if series.dtype in (pl.Datetime, pl.Date):
        return series.dt.epoch("ns").cast(UTC_TIME)
    text = without_missing(series.cast(pl.String).str.strip_chars().replace("", None))
    recent = text.set(~text.str.contains("^(19|20)").fill_null(True), None)  # far years would wrap around
    times = recent.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%#z", time_unit="ns", time_zone="UTC", strict=False)
    if times.null_count() > text.null_count():
        times = _from_epoch(text.set(text.str.contains(COMPACT + r"(\d{6})?$").fill_null(False), None))
    if times.null_count() > text.null_count():
        times = times.fill_null(_from_calendar(text.str.normalize("NFKC").str.to_lowercase(), day_first))
    unread = text.filter(times.is_null()).drop_nulls()
    if strict and len(unread):
        raise InputError(
            f"'{unread[0][:60]}' in '{series.name}' is not a time; write it like 2024-01-31T14:05:00Z "
            "or as seconds since 1970"
        )
    return times.rename(series.name)
