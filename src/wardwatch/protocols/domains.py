"""The registered domain of a host name, by the Public Suffix List (publicsuffix.org/list)."""

from functools import cache
from importlib.resources import files

import numpy as np
import polars as pl

from wardwatch.kernels import Bytes, Int, Table, inline, kernel
from wardwatch.wire import find, mix, u8

_LONGEST_UNLISTED_TOP_LEVEL = 12
_MOST_LABELS = 6  # of a public suffix
_NEWLINE, _DOT, _WILDCARD, _EXCEPTION = b"\n.*!"
_RULE_SLOTS = 1 << 16


def registered_domains(names: pl.Series) -> pl.Series:
    """For a.b.example.co.uk that is example.co.uk. Null where a name ends in no plausible domain."""
    if names.is_empty():
        return names
    lengths = np.empty(len(names), np.int64)
    _measure_domains(_joined(names), _rules(), lengths)
    return names.str.tail(pl.Series(lengths)).replace("", None)


def _joined(lines: pl.Series) -> Bytes:
    return np.frombuffer(lines.str.join("\n").cast(pl.Binary).item(), np.uint8)


@cache
def _rules() -> Table:
    lines = pl.read_lines(
        files("publicsuffixlist").joinpath("public_suffix_list.dat").read_bytes()
    ).to_series()
    table = np.zeros(_RULE_SLOTS, np.int64)
    _enter_rules(_joined(lines.filter(~lines.str.starts_with("//"))), table)
    return table


@kernel
def _enter_rules(text: Bytes, rules: Table) -> None:
    """Names are hashed from their end, so that each suffix's hash continues that of the shorter one."""
    digest = 1
    for at in range(len(text) - 1, -2, -1):
        if at < 0 or u8(text, at) == _NEWLINE:
            rules[_slot(rules, digest)] = digest
            digest = 1
        else:
            digest = mix(digest, u8(text, at))


@kernel
def _measure_domains(text: Bytes, rules: Table, lengths: Table) -> None:
    start = 0
    for row in range(len(lengths)):
        end = find(text, _NEWLINE, start)
        lengths[row] = _domain_length(text[start:end], rules)
        start = end + 1


@inline
def _domain_length(name: Bytes, rules: Table) -> Int:
    digest, labels, suffix_labels, length, under_wildcard = 1, 0, 1, len(name), False
    for at in range(len(name) - 1, -2, -1):
        if at < 0 or u8(name, at) == _DOT:
            labels += 1
            listed = rules[_slot(rules, digest)] != 0
            if labels == 1 and not listed and len(name) - at - 1 > _LONGEST_UNLISTED_TOP_LEVEL:
                return 0
            if rules[_slot(rules, mix(digest, _EXCEPTION))]:
                return len(name) - at - 1
            if listed or under_wildcard:
                suffix_labels, length = labels, len(name)
            elif labels == suffix_labels + 1:
                length = len(name) - at - 1
            under_wildcard = rules[_slot(rules, mix(mix(digest, _DOT), _WILDCARD))] != 0
            if labels > _MOST_LABELS:
                break
        if at >= 0:
            digest = mix(digest, u8(name, at))
    return length


@inline
def _slot(rules: Table, digest: Int) -> Int:
    """Where the hash stands, or else an empty slot for it."""
    slot = digest & (len(rules) - 1)
    while rules[slot] and rules[slot] != digest:
        slot = (slot + 1) & (len(rules) - 1)
    return slot
