from datetime import UTC, datetime, timedelta, timezone

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wardwatch.errors import InputError
from wardwatch.readers.times import parse_times

SPELLINGS = [
    "2024-01-31T14:05:00Z",
    "2024-01-31 14:05",
    "2024-01-31 16:05:00+02",
    "2024-01-31T19:35+0530",
    "2024/01/31 14:05:00.000",
    "31/01/2024 2:05 PM",
    "1/31/2024 14:05",
    "31.01.2024 14:05",
    "Jan 31st, 2024 14:05:00 UTC",
    "Wed, 31 Jan 2024 09:05:00 -0500",
    "20240131T140500Z",
    "1706709900",
    "1706709900000",
    " 1706709900.0 ",
]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_of_one_moment(spelling):
    times = parse_times(pl.Series("start", [spelling, None, ""]))
    assert times.to_list() == [datetime(2024, 1, 31, 14, 5, tzinfo=UTC), None, None]


def test_words_for_a_missing_value_are_no_time():
    assert parse_times(pl.Series(["n/a", "2024-01-31", "-"])).is_null().to_list() == [True, False, True]


def test_epoch_text_keeps_its_nanoseconds():
    assert parse_times(pl.Series(["1700000000.123456789"])).dt.epoch("ns")[0] == 1_700_000_000_123_456_789


def test_another_date_settles_day_and_month():
    assert parse_times(pl.Series(["01/02/2024", "13/02/2024"]))[0].month == 2


@pytest.mark.parametrize(
    "values",
    [
        ["24-01-15", "24-01-16"],
        ["24/01/15", "24/01/31", "24/02/01"],
        ["15-01-24", "16-01-24"],
        ["15/01/24"],
        ["15.01.24"],
        ["01-15-24"],
        ["15-Jan-24"],
    ],
)
def test_a_year_of_two_digits_may_stand_at_either_end(values):
    assert parse_times(pl.Series(values))[0] == datetime(2024, 1, 15, tzinfo=UTC)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (["24-01-15 10:00", "24-01-15 11:00"], "could begin or end with the year"),
        (["15/01/23", "15/01/24"], "could begin or end with the year"),
        (["01/02/2024"], "'01/02/2024' in 'start' could be day/month"),
        (["13/01/2024", "01/13/2024"], "has both"),
        (["2024-02-30"], "not a time"),
        (["2024-01-31 25:00"], "not a time"),
        (["9999-01-01T00:00:00Z"], "not a time"),
        (["soon"], "'soon' in 'start' is not a time"),
    ],
)
def test_unclear_times_are_refused_by_name(values, cause):
    with pytest.raises(InputError, match=cause):
        parse_times(pl.Series("start", values))


@given(st.datetimes(datetime(1971, 1, 1), datetime(2200, 1, 1)), st.integers(-48, 56), st.sampled_from("T "))
@settings(max_examples=50)
def test_what_python_writes_is_read_back(moment, quarter_hours, separator):
    moment = moment.replace(tzinfo=timezone(timedelta(minutes=15 * quarter_hours)))
    assert parse_times(pl.Series([moment.isoformat(separator)]))[0] == moment
