"""Gives a log's cells, which are text, their types. What cannot be read is null."""

import re
import socket
from collections.abc import Callable
from contextlib import suppress

import polars as pl

from wardwatch.capture.packets import ACK, FIN, ICMPV6, PSH, RST, SECOND, SYN, URG
from wardwatch.errors import InputError
from wardwatch.flows.schema import PROTOCOL_NAMES
from wardwatch.protocols.messages import App
from wardwatch.readers.times import SPREADSHEET_DAYS, parse_times

OTHER_PROTOCOL = 255
_LARGEST = float(1 << 46)  # of a count: a day of several gigabits a second, and safe to multiply
_YEAR_2200 = 7_258_118_400 * 10**9
_WITHOUT_ZONE = re.compile(r"\d{4}[-/]\d\d[-/]\d\d[ T]\d\d:\d\d:[\d.]+")
_PROTOCOLS = {name: number for number, name in enumerate(PROTOCOL_NAMES)}
_PROTOCOLS |= dict.fromkeys(("ipv6-icmp", "icmp6", "ipv6-i"), ICMPV6) | {"ipip": 4, "ipv6": 41, "ah": 51}
_PROTOCOLS |= dict.fromkeys(("rtp", "rtcp", "udt"), 17)  # Argus names what UDP carries
_FLAG_LETTERS = {"F": FIN, "S": SYN, "R": RST, "P": PSH, "A": ACK, "U": URG, "E": 0x40, "C": 0x80}
_APPS = {app.name.lower(): app.value for app in App} | {"ssl": App.TLS.value}


def for_each_distinct(cells: pl.Series, read: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """For columns with few different values, and for slow ways to read them."""
    distinct = cells.unique().drop_nulls()
    values = read(distinct)
    if distinct.is_empty():
        return values.clear(len(cells))
    return cells.replace_strict(distinct, values, default=None, return_dtype=values.dtype)


def number(name: str) -> pl.Expr:
    value = pl.col(name).cast(pl.Float64, strict=False)
    return pl.when(value.is_between(0, _LARGEST)).then(value)


def count(name: str) -> pl.Expr:
    return number(name).cast(pl.Int64)


def nanoseconds(seconds: pl.Expr) -> pl.Expr:
    """To the microsecond, which is all that a float holds of a time since 1970."""
    microseconds = (seconds * 1e6).round()
    return pl.when(microseconds.is_between(0, _YEAR_2200 / 1000)).then(microseconds).cast(pl.Int64) * 1000


def times(cells: pl.Series, day_first: bool | None = None) -> pl.Series:
    """Nanoseconds since 1970."""
    if cells.dtype == pl.Float64:
        time = pl.col("time")  # in seconds, or else in milliseconds
        seconds = pl.when(time * SECOND > _YEAR_2200).then(time / 1000).otherwise(time)
        return cells.to_frame("time").select(nanoseconds(seconds)).to_series()
    example = next(iter(cells.drop_nulls().head(1)), "0")
    if re.fullmatch(r"\d{1,10}(\.\d*)?", example):
        read = cells.to_frame("time").select(nanoseconds(number("time"))).to_series()
        if read.null_count() == cells.null_count():
            return read
    elif _WITHOUT_ZONE.fullmatch(example):  # as ISO 8601 it takes the parser's fast way
        cells = cells.str.replace_many(["/", " "], ["-", "T"]) + "Z"
    read = for_each_distinct(cells, lambda texts: parse_times(texts, day_first, strict=False).dt.epoch("ns"))
    return read.set((~read.is_between(0, _YEAR_2200)).fill_null(False), None)


def dates(cells: pl.Series, day_first: bool | None = None) -> pl.Series:
    """As `times`, for a log that a spreadsheet may have saved. A clock in 1970 always shows its microseconds."""
    first = cells.drop_nulls().head(100)
    days = first.str.extract(r"^(\d+)[.,]\d+$").cast(pl.Int64, strict=False).is_in(SPREADSHEET_DAYS)
    if days.any() and not first.str.contains(r"[.,]\d{6}$").all():
        raise InputError("its times are a spreadsheet's day numbers; format the cells as dates with seconds")
    return times(cells, day_first)


def protocols(cells: pl.Series) -> pl.Series:
    """By name or number."""

    def read(texts: pl.Series) -> pl.Series:
        named = texts.str.to_lowercase().replace_strict(_PROTOCOLS, default=OTHER_PROTOCOL)
        return (
            texts.cast(pl.Float64, strict=False).cast(pl.UInt8, strict=False).fill_null(named).cast(pl.UInt16)
        )

    return for_each_distinct(cells, read)


def port(name: str) -> pl.Expr:
    return pl.col(name).cast(pl.Float64, strict=False).cast(pl.UInt16, strict=False)


def named_ports(cells: pl.Series) -> pl.Series:
    """Numbers, in decimal or after 0x, or the names that /etc/services gives them."""
    ports = cells.cast(pl.Float64, strict=False).cast(pl.UInt16, strict=False)
    ports = ports.fill_null(
        cells.str.extract("^0x(.*)").str.to_integer(base=16, dtype=pl.UInt16, strict=False)
    )
    known = {}
    for name in cells.filter(ports.is_null()).unique().drop_nulls().head(1 << 12):
        with suppress(OSError, ValueError):
            known[name] = socket.getservbyname(name)
    return (
        ports.fill_null(cells.replace_strict(known, default=None, return_dtype=pl.UInt16)) if known else ports
    )


def mac(text: pl.Expr) -> pl.Expr:
    digits = text.str.replace_all("[:-]", "")
    value = pl.when(digits.str.len_bytes() == 12).then(digits).str.to_integer(base=16, strict=False)
    return pl.when(value > 0).then(value)


def flags_of(letters: pl.Expr) -> pl.Expr:
    flags = pl.lit(0, pl.UInt8)
    for letter, bits in _FLAG_LETTERS.items():
        flags |= letters.str.contains(letter, literal=True).cast(pl.UInt8) * pl.lit(bits, pl.UInt8)
    return flags


def apps(cells: pl.Series) -> pl.Series:
    """The first of a list such as `ssl,http`."""
    return for_each_distinct(
        cells,
        lambda texts: texts.str.extract(r"([a-z\d]+)").replace_strict(
            _APPS, default=None, return_dtype=pl.UInt8
        ),
    )
