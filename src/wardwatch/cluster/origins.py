"""Kernels that note where in the captures each byte that the inspector holds came from, and when one is needed.

The inspector holds payload in two places: the ring of recent clinical segments, and the buffers of unfinished
messages. A holder is a slot of the first, or one of the second, numbered after them.
"""

from typing import NamedTuple

import numpy as np

from wardwatch.capture.packets import SYN, TCP, Fate
from wardwatch.flows.rewrites import Segments, is_comparable, key_of
from wardwatch.flows.streams import BUFFER_BYTES, Streams
from wardwatch.kernels import Bytes, Int, Record, Table, inline, kernel
from wardwatch.wire import serial_difference

OFFSET_BITS = 31  # an origin is the number of a batch in the timeline, and then an offset in its data
PRESENT, ABSENT, NEEDED = range(3)


class Origins(NamedTuple):
    of_segments: Table
    of_buffers: Table  # of each byte, by its sequence number, as a buffer's content shifts
    holders: Table  # whether each one's bytes are PRESENT, ABSENT or NEEDED


@kernel
def mark_comparable(recent: Segments, tick: int, comparable: Table) -> None:
    for slot in range(len(recent.slots)):
        comparable[slot] = recent.slots[slot].key != 0 and is_comparable(recent, recent.slots[slot], tick)


@kernel
def mark_needed(streams: Streams, recent: Segments, packets: Table, placements: Table, holders: Table) -> int:
    """Before a batch is inspected. Returns how many holders lack bytes that it will need."""
    needed = 0
    for row in range(len(packets)):
        packet, placement = packets[row], placements[row]
        used = packet.fate == Fate.USED.value
        if used and placement.opens_flow:
            for number in (2 * np.int64(placement.slot), 2 * np.int64(placement.slot) + 1):
                holder = len(recent.slots) + _buffer_of(streams, number)
                if holders[holder] == ABSENT:
                    holders[holder] = PRESENT
        if packet.protocol != TCP or not packet.payload_captured:
            continue
        key = key_of(packet)
        slot = key & (len(recent.slots) - 1)
        if holders[slot] == ABSENT and recent.slots[slot].key == key:
            wanted = is_comparable(recent, recent.slots[slot], placement.tick)
            holders[slot] = NEEDED if wanted else PRESENT
            needed += wanted
        if used:
            holder = len(recent.slots) + _buffer_of(streams, _stream_of(placement))
            if holders[holder] == ABSENT:
                holders[holder] = NEEDED
                needed += 1
    return needed


@kernel
def note_origins(
    streams: Streams,
    recent: Segments,
    data: Bytes,
    packets: Table,
    placements: Table,
    batch: int,
    written_before: int,
    origins: Origins,
) -> None:
    """After a batch is inspected. It goes backward, as the first of two like segments is the one kept."""
    for row in range(len(packets) - 1, -1, -1):
        packet = packets[row]
        if packet.protocol != TCP or not packet.payload_captured or packet.fate != Fate.USED.value:
            continue
        origin = batch << OFFSET_BITS | np.int64(packet.payload_start)
        payload = data[packet.payload_start : packet.payload_start + packet.payload_captured]
        if recent.written[0] != written_before:
            key = key_of(packet)
            slot = key & (len(recent.slots) - 1)
            segment = recent.slots[slot]
            is_new = segment.key == key and segment.start >= written_before
            if is_new and segment.time == packet.time and segment.length <= len(payload):
                origins.of_segments[slot], origins.holders[slot] = origin, PRESENT
        number = _stream_of(placements[row])
        buffer = _buffer_of(streams, number)
        if buffer > 0:
            origins.holders[len(recent.slots) + buffer] = PRESENT
            _note_buffered(streams, number, payload, packet, origin, origins.of_buffers[buffer])


@inline
def _note_buffered(
    streams: Streams, number: Int, payload: Bytes, packet: Record, origin: Int, origins: Table
) -> None:
    """Any byte that equals the one held will do as its origin."""
    stream = streams.streams[number]
    seq = np.int64(packet.seq) + (packet.flags & SYN != 0)
    offset, content = serial_difference(seq, stream.wanted), streams.content[stream.buffer]
    for at in range(max(0, -offset), min(len(payload), streams.buffers[stream.buffer].extent - offset)):
        if content[offset + at] == payload[at]:
            origins[(seq + at) % BUFFER_BYTES] = origin + at


@inline
def _stream_of(placement: Record) -> Int:
    return 2 * np.int64(placement.slot) + placement.is_reply


@inline
def _buffer_of(streams: Streams, number: Int) -> Int:
    """Zero for none."""
    buffer = np.int64(streams.streams[number].buffer)
    return buffer if streams.buffers[buffer].owner == number else 0
