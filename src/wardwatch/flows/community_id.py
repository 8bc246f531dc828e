"""Community ID version 1 with seed 0 (github.com/corelight/community-id-spec).

SHA-1 (FIPS 180-4) is written out here so that many flows are hashed side by side in vector registers:
a call to hashlib for each flow would take longer than metering it.
"""

import numpy as np
import polars as pl

from wardwatch.capture.network import icmp_counterpart
from wardwatch.capture.packets import ICMP, ICMPV6, is_ipv4
from wardwatch.columns import lines_of
from wardwatch.flows.text import NEWLINE
from wardwatch.kernels import Bytes, Int, Record, Table, inline, kernel
from wardwatch.wire import literal

_LANES = 64
_LINE = 31
_PREFIX, _PADDING = literal(b"1:"), ord("=")
_BASE64 = literal(b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/")
_INITIAL = np.array([0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476, 0xC3D2E1F0], np.uint32)
_ROUND_CONSTANTS = np.array([0x5A827999, 0x6ED9EBA1, 0x8F1BBCDC, 0xCA62C1D6], np.uint32)


def community_ids(flows: Table) -> pl.Series:
    text = np.empty(_LINE * len(flows), np.uint8)
    _spell_ids(flows, np.zeros((80, _LANES), np.uint32), np.zeros((5, _LANES), np.uint32), text)
    return lines_of(text)


@kernel
def _spell_ids(flows: Table, words: Table, digests: Table, text: Bytes) -> None:
    for first in range(0, len(flows), _LANES):
        lanes = min(_LANES, len(flows) - first)
        for lane in range(lanes):
            _lay_out_message(flows[first + lane], words, lane)
        _sha1(words, digests)
        for lane in range(lanes):
            at = _LINE * (first + lane)
            _spell_digest(digests, lane, text[at : at + _LINE])


@inline
def _lay_out_message(flow: Record, words: Table, lane: Int) -> None:
    """The seed, both addresses, the protocol and both ports, padded to one block."""
    lesser = np.uint64(flow.src_high), np.uint64(flow.src_low), flow.src_port
    greater = np.uint64(flow.dst_high), np.uint64(flow.dst_low), flow.dst_port
    one_way = flow.protocol in (ICMP, ICMPV6) and icmp_counterpart(flow.protocol, flow.src_port) < 0
    if greater < lesser and not (one_way and flow.has_ports):
        lesser, greater = greater, lesser
    for word in range(16):
        words[word, lane] = 0
    halves = 1
    for high, low, _ in (lesser, greater):
        for place in range(6 if is_ipv4(flow.src_high, flow.src_low) else 0, 8):
            halves = _append(
                words, lane, halves, (high if place < 4 else low) >> np.uint64(48 - 16 * (place & 3))
            )
    halves = _append(words, lane, halves, np.uint64(np.int64(flow.protocol) << 8))
    if flow.has_ports:
        halves = _append(words, lane, halves, np.uint64(lesser[2]))
        halves = _append(words, lane, halves, np.uint64(greater[2]))
    _append(words, lane, halves, np.uint64(0x8000))
    words[15, lane] = 16 * halves


@inline
def _append(words: Table, lane: Int, halves: Int, value: Int) -> Int:
    words[halves >> 1, lane] |= np.uint32((value & np.uint64(0xFFFF)) << np.uint64(0 if halves & 1 else 16))
    return halves + 1


@inline
def _sha1(words: Table, digests: Table) -> None:
    for step in range(16, 80):
        for lane in range(_LANES):
            mixed = words[step - 3, lane] ^ words[step - 8, lane] ^ words[step - 14, lane]
            words[step, lane] = _rotate(mixed ^ words[step - 16, lane], 1)
    for register in range(5):
        for lane in range(_LANES):
            digests[register, lane] = _INITIAL[register]
    for step in range(80):
        # The five registers change roles from step to step, and stay in their rows.
        turn, quarter, word = 80 - step, step // 20, words[step]
        a, b, c = digests[turn % 5], digests[(turn + 1) % 5], digests[(turn + 2) % 5]
        d, e = digests[(turn + 3) % 5], digests[(turn + 4) % 5]
        for lane in range(_LANES):
            logic = _round_function(quarter, b[lane], c[lane], d[lane])
            e[lane] = np.uint32(
                e[lane] + _rotate(a[lane], 5) + logic + _ROUND_CONSTANTS[quarter] + word[lane]
            )
            b[lane] = _rotate(b[lane], 30)
    for register in range(5):
        for lane in range(_LANES):
            digests[register, lane] += _INITIAL[register]


@inline
def _round_function(quarter: Int, b: Int, c: Int, d: Int) -> Int:
    if quarter == 0:
        return d ^ (b & (c ^ d))
    return (b & c) | (d & (b | c)) if quarter == 2 else b ^ c ^ d


@inline
def _rotate(word: Int, bits: Int) -> Int:
    word = np.uint32(word)
    return np.uint32(word << np.uint32(bits) | word >> np.uint32(32 - bits))


@inline
def _spell_digest(digests: Table, lane: Int, line: Bytes) -> None:
    line[0], line[1] = _PREFIX[0], _PREFIX[1]
    for place in range(27):
        word = 6 * place >> 5
        following = np.int64(digests[word + 1, lane]) if word < 4 else 0
        pair = np.int64(digests[word, lane]) << 32 | following
        line[2 + place] = _BASE64[pair >> (58 - (6 * place & 31)) & 0x3F]
    line[29], line[30] = _PADDING, NEWLINE
