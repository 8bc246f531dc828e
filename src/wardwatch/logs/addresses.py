"""Reads a column of IP addresses, without a Python call for each."""

import numpy as np
import polars as pl

from wardwatch.kernels import Bytes, Int, Table, inline, kernel
from wardwatch.wire import IPV4_MAPPED, find, lower, u8

_DOT, _COLON, _ZONE, _ZERO, _A = b".:%0a"
_INVALID = -1


def parse_addresses(texts: pl.Series, name: str) -> list[pl.Series]:
    """The columns `name_high` and `name_low`, which are null where the text is no address."""
    lines = texts.fill_null("")
    joined = lines.str.join("\n").cast(pl.Binary).item() if len(lines) else b""
    halves, valid = np.zeros((2, len(lines)), np.int64), np.zeros(len(lines), np.bool_)
    lengths = lines.str.len_bytes().cast(pl.Int64).to_numpy(writable=True)
    _parse(np.frombuffer(joined, np.uint8), lengths, np.zeros(8, np.int64), halves, valid)
    invalid = np.flatnonzero(~valid)
    return [
        pl.Series(f"{name}_{half}", values).scatter(invalid, None)
        for half, values in zip(("high", "low"), halves, strict=True)
    ]


@kernel
def _parse(text: Bytes, lengths: Table, groups: Table, halves: Table, valid: Table) -> None:
    start = 0
    for row in range(len(lengths)):
        line = text[start : start + lengths[row]]
        start += lengths[row] + 1
        ipv4 = _ipv4(line)
        if ipv4 != _INVALID:
            halves[1, row], valid[row] = IPV4_MAPPED | ipv4, True
        elif _ipv6(line[: find(line, _ZONE, 0)], groups):
            valid[row] = True
            for place in range(8):
                half = place >> 2
                halves[half, row] = halves[half, row] << 16 | groups[place]


@inline
def _ipv4(line: Bytes) -> Int:
    address = part = digits = dots = 0
    for at in range(len(line)):
        byte = u8(line, at)
        if byte == _DOT and digits and dots < 3:
            address, part, digits, dots = address << 8 | part, 0, 0, dots + 1
        elif _ZERO <= byte <= _ZERO + 9 and digits < 3:
            part, digits = 10 * part + byte - _ZERO, digits + 1
        else:
            return _INVALID
        if part > 255:
            return _INVALID
    return address << 8 | part if dots == 3 and digits else _INVALID


@inline
def _ipv6(line: Bytes, groups: Table) -> bool:
    """As RFC 4291 spells it. Fills in the eight groups."""
    count, gap, at = 0, _INVALID, 0
    if len(line) >= 2 and u8(line, 0) == _COLON and u8(line, 1) == _COLON:
        gap, at = 0, 2
    while at < len(line):
        end = find(line, _COLON, at)
        ipv4 = _ipv4(line[at:]) if end == len(line) and count <= 6 else _INVALID
        if ipv4 != _INVALID:
            groups[count], groups[count + 1] = ipv4 >> 16, ipv4 & 0xFFFF
            count += 2
            break
        group = _group(line[at:end])
        if group == _INVALID or count == 8 or end == len(line) - 1:
            return False
        groups[count] = group
        count, at = count + 1, end + 1
        if at < len(line) and u8(line, at) == _COLON and gap == _INVALID:
            gap, at = count, at + 1
    if gap == _INVALID or count == 8:
        return gap == _INVALID and count == 8
    for place in range(7, gap - 1, -1):
        moved = place - (8 - count)
        groups[place] = groups[moved] if moved >= gap else 0
    return True


@inline
def _group(digits: Bytes) -> Int:
    value = 0
    for at in range(len(digits)):
        byte = lower(u8(digits, at))
        if _ZERO <= byte <= _ZERO + 9:
            value = (value & 0xFFFF) << 4 | byte - _ZERO
        elif _A <= byte <= _A + 5:
            value = (value & 0xFFFF) << 4 | byte - _A + 10
        else:
            return _INVALID
    return value if 1 <= len(digits) <= 4 else _INVALID
