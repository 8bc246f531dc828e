"""Finds the packets in a pcapng file (draft-ietf-opsawg-pcapng)."""

import struct

import numpy as np

from wardwatch.capture.packets import MAX_RECORD_BYTES, SECOND
from wardwatch.kernels import Bytes, Int, Record, Table, inline, kernel, record
from wardwatch.wire import be16, be32, either32, le16, le32

MAGIC = b"\x0a\x0d\x0d\x0a"
MAX_INTERFACES = 4096

_SECTION, _INTERFACE, _OLD_PACKET, _SIMPLE_PACKET, _ENHANCED_PACKET = 0x0A0D0D0A, 1, 2, 3, 6
_BYTE_ORDER_MAGIC, _MAJOR_VERSION, _SECTION_BYTES = 0x1A2B3C4D, 1, 28
_END_OF_OPTIONS, _TIME_RESOLUTION, _TIME_OFFSET = 0, 9, 14
_LAST_SECOND = 2**32 - 1  # as in pcap; a later time is damage, and would overflow in nanoseconds

_INTERFACE_ROW = record(link_type="i4", snap_length="u4", units_per_second="u8", offset_seconds="i8")
_SECTION_STATE = record(interfaces="i8", last_time="i8", big_endian="?")
_MORE_DATA, _DAMAGE, _DESCRIPTION = 0, 1, 2


class PcapngIndex:
    def __init__(self) -> None:
        self._section = np.zeros(1, _SECTION_STATE)
        self._interfaces = np.zeros(MAX_INTERFACES, _INTERFACE_ROW)

    def find_frames(self, data: Bytes, frames: Table) -> tuple[int, int, bool]:
        """Fill `frames`, and return their number, the bytes used up, and whether damage follows them."""
        count = at = 0
        while True:
            count, at, stop, length = _walk_blocks(data, at, frames, count, self._section, self._interfaces)
            if stop != _DESCRIPTION:
                return count, at, stop == _DAMAGE
            try:
                self._add_interface(data[at + 8 : at + length - 4].tobytes())
            except (struct.error, IndexError, OverflowError):
                return count, at, True
            at += length

    def _add_interface(self, body: bytes) -> None:
        section = self._section[0]
        order = ">" if section.big_endian else "<"
        link_type, _, snap_length = struct.unpack_from(f"{order}HHI", body)
        units_per_second, offset, at = 1_000_000, 0, 8
        while at + 4 <= len(body):
            code, length = struct.unpack_from(f"{order}HH", body, at)
            if code == _END_OF_OPTIONS:
                break
            if code == _TIME_RESOLUTION:
                units_per_second = (2 if body[at + 4] & 0x80 else 10) ** (body[at + 4] & 0x7F)
            elif code == _TIME_OFFSET:
                offset = struct.unpack_from(f"{order}q", body, at + 4)[0]
            at += 4 + (length + 3 & ~3)
        offset = max(-_LAST_SECOND, min(offset, _LAST_SECOND))
        self._interfaces[section.interfaces] = (link_type, snap_length, units_per_second, offset)
        section.interfaces += 1


@kernel
def _walk_blocks(
    data: Bytes, at: int, frames: Table, count: int, state: Table, interfaces: Table
) -> tuple[int, int, int, int]:
    """Stops at each interface description, which is rare enough for Python to read."""
    section = state[0]
    while at + 12 <= len(data) and count < len(frames):
        kind = either32(data, at, section.big_endian)
        if kind == _SECTION:
            section.big_endian = be32(data, at + 8) == _BYTE_ORDER_MAGIC
            section.interfaces = 0
            if not section.big_endian and le32(data, at + 8) != _BYTE_ORDER_MAGIC:
                return count, at, _DAMAGE, 0
        length = either32(data, at + 4, section.big_endian)
        if length < 12 or length > MAX_RECORD_BYTES or length % 4:
            return count, at, _DAMAGE, 0
        if at + length > len(data):
            break
        if either32(data, at + length - 4, section.big_endian) != length:
            return count, at, _DAMAGE, 0
        if kind == _SECTION and not _is_known_version(data[at : at + length], section.big_endian):
            return count, at, _DAMAGE, 0
        if kind == _INTERFACE:
            return count, at, _DESCRIPTION, length
        if kind in (_ENHANCED_PACKET, _SIMPLE_PACKET, _OLD_PACKET):
            if not _read_packet_block(data[at : at + length], kind, section, interfaces, frames[count]):
                return count, at, _DAMAGE, 0
            frames[count].start += at
            count += 1
        at += length
    return count, at, _MORE_DATA, 0


@inline
def _is_known_version(block: Bytes, big_endian: bool) -> bool:
    """Another major version would lay out its blocks in another way."""
    return (
        len(block) >= _SECTION_BYTES
        and (be16(block, 12) if big_endian else le16(block, 12)) == _MAJOR_VERSION
    )


@inline
def _read_packet_block(block: Bytes, kind: Int, section: Record, interfaces: Table, frame: Record) -> bool:
    big_endian = section.big_endian
    header = 12 if kind == _SIMPLE_PACKET else 28
    room = len(block) - header - 4
    if room < 0:
        return False
    number = 0
    if kind == _ENHANCED_PACKET:
        number = either32(block, 8, big_endian)
    elif kind == _OLD_PACKET:
        number = be16(block, 8) if big_endian else le16(block, 8)
    if number >= section.interfaces:
        return False
    interface = interfaces[number]
    length = either32(block, header - 4, big_endian)
    if kind == _SIMPLE_PACKET:  # has no time of its own, and takes that of the packet before it
        captured = min(length, room, np.int64(interface.snap_length) if interface.snap_length else room)
    else:
        captured = either32(block, 20, big_endian)
        units = either32(block, 12, big_endian) << 32 | either32(block, 16, big_endian)
        section.last_time = _nanoseconds(np.uint64(units), interface)
    if captured > room:
        return False
    frame.time = section.last_time
    frame.start = header
    frame.captured = captured
    frame.length = length
    frame.link_type = interface.link_type
    return True


@inline
def _nanoseconds(units: Int, interface: Record) -> Int:
    whole = np.int64(min(units // interface.units_per_second, np.uint64(2 * _LAST_SECOND)))
    fraction = np.int64(units % interface.units_per_second * (SECOND / interface.units_per_second))
    return max(0, min(whole + interface.offset_seconds, _LAST_SECOND)) * SECOND + fraction
