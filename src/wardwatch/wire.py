"""Reads numbers and text from bytes, and hashes them, inside kernels. Callers check the length first."""

import numpy as np

from wardwatch.kernels import Bytes, Int, inline

IPV4_MAPPED = 0xFFFF << 32  # an IPv4 address is held as ::ffff:a.b.c.d
ADDRESSES = dict.fromkeys(("src_high", "src_low", "dst_high", "dst_low"), "i8")  # the fields of both ends
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


@inline
def u8(data: Bytes, at: Int, ahead: Int = 0) -> Int:
    # An unsigned index spares the test for a negative one, which lets neighbouring reads fuse into one.
    return np.int64(data[np.uint64(at) + np.uint64(ahead)])


@inline
def be16(data: Bytes, at: Int) -> Int:
    return u8(data, at, 0) << 8 | u8(data, at, 1)


@inline
def be32(data: Bytes, at: Int) -> Int:
    return be16(data, at) << 16 | be16(data, at + 2)


@inline
def be48(data: Bytes, at: Int) -> Int:
    return be32(data, at) << 16 | be16(data, at + 4)


@inline
def be64(data: Bytes, at: Int) -> Int:
    return be32(data, at) << 32 | be32(data, at + 4)


@inline
def le16(data: Bytes, at: Int) -> Int:
    return u8(data, at, 1) << 8 | u8(data, at, 0)


@inline
def le32(data: Bytes, at: Int) -> Int:
    return le16(data, at + 2) << 16 | le16(data, at)


@inline
def either32(data: Bytes, at: Int, big_endian: bool) -> Int:
    return be32(data, at) if big_endian else le32(data, at)


@inline
def mix(digest: Int, value: Int) -> Int:
    """Fold a value into a 64-bit hash."""
    product = np.uint64(np.int64(digest) ^ np.int64(value)) * _GOLDEN_RATIO
    return np.int64(product ^ (product >> np.uint64(32)))


@inline
def mix_bytes(digest: Int, data: Bytes) -> Int:
    whole = len(data) & ~7
    for at in range(0, whole, 8):
        digest = mix(digest, be64(data, at))
    for at in range(whole, len(data)):
        digest = mix(digest, u8(data, at))
    return digest


@inline
def lower(byte: Int) -> Int:
    return byte | 0x20 if 0x41 <= byte <= 0x5A else byte


@inline
def spells(data: Bytes, at: Int, word: Bytes) -> bool:
    """Whether `word`, given in lower case, stands at this place in any case. Checks the length itself."""
    if at + len(word) > len(data):
        return False
    same = 0
    while same < len(word) and lower(u8(data, at + same)) == u8(word, same):
        same += 1
    return same == len(word)


@inline
def find(data: Bytes, byte: Int, start: Int) -> Int:
    """Where the byte next stands, or the length of the data."""
    at = start
    while at < len(data) and u8(data, at) != byte:
        at += 1
    return at


@inline
def serial_difference(later: Int, earlier: Int) -> Int:
    """The distance between two 32-bit sequence numbers that may have wrapped (RFC 1982)."""
    return ((np.int64(later) - np.int64(earlier) + 0x80000000) & 0xFFFFFFFF) - 0x80000000


def literal(text: bytes) -> Bytes:
    """Bytes in the form that a kernel can hold as a constant."""
    return np.frombuffer(text, np.uint8)
