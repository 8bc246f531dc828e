"""Spells a batch's IP and MAC addresses, one a line, without a Python call for each."""

import numpy as np
import polars as pl

from wardwatch.capture.packets import NO_MAC, is_ipv4
from wardwatch.columns import lines_of
from wardwatch.grouping import keys_of, number_groups
from wardwatch.kernels import Bytes, Int, Table, inline, kernel
from wardwatch.wire import literal

NEWLINE, _DOT, _COLON, _ZERO = b"\n.:0"
_HEX = literal(b"0123456789abcdef")
_LONGEST_ADDRESS_LINE, _MAC_LINE = 40, 18


def address_texts(high: Table, low: Table) -> pl.Series:
    """Most addresses occur many times, so each is spelled once."""
    groups, _, last = number_groups(keys_of(pl.DataFrame({"high": high, "low": low}), ("high", "low")))
    text = np.empty(_LONGEST_ADDRESS_LINE * len(last), np.uint8)
    return lines_of(text[: _spell_addresses(high[last], low[last], text)])[groups]


def mac_texts(macs: Table) -> pl.Series:
    """Null for NO_MAC."""
    groups, _, last = number_groups(keys_of(pl.DataFrame({"mac": macs}), ["mac"]))
    text = np.empty(_MAC_LINE * len(last), np.uint8)
    _spell_macs(macs[last], text)
    return lines_of(text).scatter(np.flatnonzero(macs[last] == NO_MAC), None)[groups]


@kernel
def _spell_addresses(high: Table, low: Table, text: Bytes) -> int:
    at = 0
    for row in range(len(high)):
        if is_ipv4(high[row], low[row]):
            at = _spell_ipv4(low[row], text, at)
        else:
            at = _spell_ipv6(high[row], low[row], text, at)
        text[at] = NEWLINE
        at += 1
    return at


@kernel
def _spell_macs(macs: Table, text: Bytes) -> None:
    for row in range(len(macs)):
        line = text[_MAC_LINE * row : _MAC_LINE * (row + 1)]
        for place in range(6):
            byte = macs[row] >> (40 - 8 * place) & 0xFF
            line[3 * place] = _HEX[byte >> 4]
            line[3 * place + 1] = _HEX[byte & 0x0F]
            line[3 * place + 2] = _COLON if place < 5 else NEWLINE


@inline
def _spell_ipv4(address: Int, text: Bytes, at: Int) -> Int:
    for shift in range(24, -1, -8):
        byte = address >> shift & 0xFF
        # A leading zero is written and then written over, which is faster than a branch on random digits.
        text[at] = _ZERO + byte // 100
        at += byte >= 100
        text[at] = _ZERO + byte // 10 % 10
        at += byte >= 10
        text[at] = _ZERO + byte % 10
        text[at + 1] = _DOT
        at += 2
    return at - 1


@inline
def _spell_ipv6(high: Int, low: Int, text: Bytes, at: Int) -> Int:
    """As RFC 5952 asks: lower case, and the first longest run of two or more zero groups left out."""
    gap_start, gap_length, run = 8, 1, 0
    for place in range(8):
        run = run + 1 if _group(high, low, place) == 0 else 0
        if run > gap_length:
            gap_start, gap_length = place + 1 - run, run
    for place in range(8):
        if gap_start < place < gap_start + gap_length:
            continue
        if place == gap_start or (place and place != gap_start + gap_length):
            text[at] = _COLON
            at += 1
        if place == gap_start:
            text[at] = _COLON
            at += 1
            continue
        group = _group(high, low, place)
        for shift in range(12, -1, -4):
            if group >> shift or not shift:
                text[at] = _HEX[group >> shift & 0x0F]
                at += 1
    return at


@inline
def _group(high: Int, low: Int, place: Int) -> Int:
    return (high if place < 4 else low) >> (48 - 16 * (place & 3)) & 0xFFFF
