"""Finds the packets in a pcap file (draft-ietf-opsawg-pcap)."""

import struct

from wardwatch.capture.link import require_known_link_type
from wardwatch.capture.packets import MAX_RECORD_BYTES, SECOND
from wardwatch.kernels import Bytes, Table, kernel
from wardwatch.wire import either32

FILE_HEADER_BYTES = 24
RECORD_HEADER_BYTES = 16
# Nanoseconds in a unit of the time's fraction, by magic number.
_UNITS = {0xA1B2C3D4: 1000, 0xA1B23C4D: 1}
MAGIC = {struct.pack(f"{order}I", magic): (order, unit) for magic, unit in _UNITS.items() for order in "<>"}


class PcapIndex:
    def __init__(self) -> None:
        self._layout: tuple[bool, int, int] | None = None

    def find_frames(self, data: Bytes, frames: Table) -> tuple[int, int, bool]:
        """Fill `frames`, and return their number, the bytes used up, and whether damage follows them."""
        start = 0
        if self._layout is None:
            if len(data) < FILE_HEADER_BYTES:
                return 0, 0, False
            order, unit = MAGIC[data[:4].tobytes()]
            link_type = struct.unpack_from(f"{order}I", data.data, 20)[0] & 0xFFFF
            require_known_link_type(link_type)
            self._layout = (order == ">", unit, link_type)
            start = FILE_HEADER_BYTES
        return _walk_records(data, start, frames, *self._layout)


@kernel
def _walk_records(
    data: Bytes, at: int, frames: Table, big_endian: bool, unit: int, link_type: int
) -> tuple[int, int, bool]:
    count = 0
    while at + RECORD_HEADER_BYTES <= len(data) and count < len(frames):
        captured = either32(data, at + 8, big_endian)
        if captured > MAX_RECORD_BYTES:
            return count, at, True
        if at + RECORD_HEADER_BYTES + captured > len(data):
            break
        frame = frames[count]
        frame.time = either32(data, at, big_endian) * SECOND + either32(data, at + 4, big_endian) * unit
        frame.start = at + RECORD_HEADER_BYTES
        frame.captured = captured
        frame.length = either32(data, at + 12, big_endian)
        frame.link_type = link_type
        count += 1
        at += RECORD_HEADER_BYTES + captured
    return count, at, False
