"""Finds words and numbers in the text of a packet. Every function checks the length itself."""

import numpy as np

from wardwatch.kernels import Bytes, Int, Table, inline, subroutine
from wardwatch.wire import literal, lower, spells, u8

UNKNOWN = -1
_DOT, _ZERO = b".0"
_MAX_WHOLE = 10**12


@inline
def is_digit(byte: Int) -> bool:
    return 0x30 <= byte <= 0x39


@inline
def is_letter(byte: Int) -> bool:
    return 0x61 <= byte | 0x20 <= 0x7A


@subroutine
def is_printable(text: Bytes) -> bool:
    at = 0
    while at < len(text) and 0x20 <= u8(text, at) < 0x7F:
        at += 1
    return at == len(text)


@subroutine
def trim(text: Bytes) -> tuple[Int, Int]:
    """Where it starts and ends, without the spaces and control characters around it."""
    start, end = 0, len(text)
    while start < end and u8(text, end - 1) <= 0x20:
        end -= 1
    while start < end and u8(text, start) <= 0x20:
        start += 1
    return start, end


@subroutine
def search(text: Bytes, word: Bytes) -> Int:
    """Where `word`, given in lower case, first stands in any case; or the length of the text."""
    for at in range(len(text)):
        if spells(text, at, word):
            return at
    return len(text)


@inline
def contains(text: Bytes, word: Bytes) -> bool:
    return search(text, word) < len(text)


@subroutine
def spelling(word: Bytes) -> Int:
    """A number for a word's letters and digits, whatever their case and whatever stands between them."""
    number = 0
    for at in range(len(word)):
        byte = u8(word, at)
        if is_letter(byte) or is_digit(byte):
            number = (number * 131 + lower(byte)) & 0xFFFFFFFFFFFF
    return number


def vocabulary(meanings: dict[str, int]) -> Table:
    """Each key lists, with spaces between them, the words that have one meaning."""
    pairs = [
        (spelling(literal(word.encode())), int(meaning))
        for words, meaning in meanings.items()
        for word in words.split()
    ]
    return np.array(pairs, np.int64)


@subroutine
def meaning(word: Bytes, known: Table) -> Int:
    """What a vocabulary says of a word, or UNKNOWN."""
    number = spelling(word)
    for row in range(len(known)):
        if known[row, 0] == number:
            return known[row, 1]
    return UNKNOWN


@subroutine
def decimal(text: Bytes, at: Int) -> tuple[Int, Int, Int]:
    """An unsigned number in thousandths, the worth of its last digit in thousandths, and where it ends."""
    whole, fraction, step = 0, 0, 1000
    while at < len(text) and is_digit(u8(text, at)):
        whole = min(10 * whole + u8(text, at) - _ZERO, _MAX_WHOLE)
        at += 1
    if at + 1 < len(text) and u8(text, at) == _DOT and is_digit(u8(text, at + 1)):
        at += 1
        while at < len(text) and is_digit(u8(text, at)):
            step //= 10
            fraction += step * (u8(text, at) - _ZERO)
            at += 1
    return 1000 * whole + fraction, max(step, 1), at
