"""Puts each direction of a TCP connection back in order for its parser, in a bounded pool of buffers.

Segments that arrive in order are parsed where they lie. Only an unfinished message, or bytes that arrive
ahead of a hole, take a buffer. Bytes that a parser skips, such as an image, are never touched.
"""

from typing import NamedTuple

import numpy as np

from wardwatch.kernels import Bytes, Int, Record, Table, inline, paste, record
from wardwatch.protocols.messages import LOST, NEED_MORE, SIDE, Outbox
from wardwatch.protocols.registry import parse_stream
from wardwatch.wire import serial_difference

BUFFERS, BUFFER_BYTES = 1024, 1 << 14
HOLE_TICKS = 3  # after this, a missing segment is one that the capture lost, and will not be sent again
_MAX_SKIP_BYTES = 1 << 30

# `wanted` is the sequence number of the first byte not dealt with; `buffer` counts from 1, and 0 is none.
STREAM = record(wanted="u4", buffer="i4", started="?", **SIDE)
_BUFFER = record(owner="i8", since_tick="i8", in_order="i4", extent="i4", next_free="i4")
_POOL = record(free="i8", hand="i8", gaps="i8")


class Streams(NamedTuple):
    streams: Table
    pool: Table
    buffers: Table
    content: Table
    present: Table


def new_streams(flows: int) -> Streams:
    shape = (BUFFERS + 1, BUFFER_BYTES)
    return Streams(
        streams=np.zeros(2 * flows, STREAM),
        pool=np.zeros(1, _POOL),
        buffers=np.zeros(BUFFERS + 1, _BUFFER),
        content=np.zeros(shape, np.uint8),
        present=np.zeros(shape, np.bool_),
    )


@inline
def restart(state: Streams, number: Int, seq: Int, started: bool) -> None:
    _release(state, number)
    state.streams[number].wanted = seq & 0xFFFFFFFF
    state.streams[number].started = started
    state.streams[number].phase = state.streams[number].code = LOST


@paste
def feed(
    state: Streams,
    number: Int,
    segment: Bytes,
    seq: Int,
    tick: Int,
    server_port: Int,
    talk: Record,
    outbox: Outbox,
) -> None:
    """Parse what this segment makes complete. Streams with even numbers come from clients."""
    stream = state.streams[number]
    if not stream.started or (stream.buffer and state.buffers[stream.buffer].owner != number):
        restart(state, number, seq, True)
    while True:
        offset = serial_difference(seq, stream.wanted)
        if offset < 0:
            segment, seq, offset = segment[min(-offset, len(segment)) :], np.int64(stream.wanted), 0
        if len(segment) == 0:
            return
        data = segment
        if stream.buffer or offset:
            if _must_give_up_hole(state, stream, offset, tick):
                _give_up_hole(state, number, seq)
            else:
                held = _hold(state, number, segment, offset, tick)
                segment, seq = segment[held:], seq + held
            data = state.content[stream.buffer, : state.buffers[stream.buffer].in_order]
        used = 0
        while used < len(data):
            step = parse_stream(data[used:], number & 1 == 0, server_port, stream, talk, outbox)
            if step == NEED_MORE:
                if len(data) - used >= BUFFER_BYTES:  # a message too long to hold
                    used = len(data)
                break
            used += min(step, _MAX_SKIP_BYTES)
        in_place = not stream.buffer
        _advance(state, number, used)
        if in_place and used < len(data):
            _hold(state, number, data[used:], 0, tick)
            return


@inline
def _must_give_up_hole(state: Streams, stream: Record, offset: Int, tick: Int) -> bool:
    buffer = state.buffers[stream.buffer]
    waited = stream.buffer != 0 and buffer.extent > buffer.in_order and tick - buffer.since_tick >= HOLE_TICKS
    return offset >= BUFFER_BYTES or (waited and offset > buffer.in_order)


@inline
def _give_up_hole(state: Streams, number: Int, seq: Int) -> None:
    """Go on from the first byte held after the hole, or else from the segment in hand."""
    stream = state.streams[number]
    buffer, present = state.buffers[stream.buffer], state.present[stream.buffer]
    resume = np.int64(buffer.in_order)
    while resume < buffer.extent and not present[resume]:
        resume += 1
    _advance(state, number, resume if resume < buffer.extent else serial_difference(seq, stream.wanted))
    stream.phase = stream.code = LOST
    state.pool[0].gaps += 1


@inline
def _hold(state: Streams, number: Int, segment: Bytes, offset: Int, tick: Int) -> Int:
    """Copy as much as fits, and return how much that is. Of two versions of a byte, the first counts."""
    stream = state.streams[number]
    if not stream.buffer:
        stream.buffer = _acquire(state)
        state.buffers[stream.buffer].owner = number
    buffer, content, present = (
        state.buffers[stream.buffer],
        state.content[stream.buffer],
        state.present[stream.buffer],
    )
    if buffer.extent == buffer.in_order:
        buffer.since_tick = tick
    for at in range(buffer.extent, offset):
        present[at] = False
    held = min(len(segment), BUFFER_BYTES - offset)
    for at in range(offset, offset + held):
        if at >= buffer.extent or not present[at]:
            content[at] = segment[at - offset]
            present[at] = True
    buffer.extent = max(buffer.extent, offset + held)
    _extend_in_order(buffer, present)
    return held


@inline
def _advance(state: Streams, number: Int, used: Int) -> None:
    stream = state.streams[number]
    stream.wanted = (np.int64(stream.wanted) + used) & 0xFFFFFFFF
    buffer, content, present = (
        state.buffers[stream.buffer],
        state.content[stream.buffer],
        state.present[stream.buffer],
    )
    if used >= buffer.extent:
        _release(state, number)
    elif used:
        buffer.extent -= used
        for at in range(buffer.extent):
            content[at], present[at] = content[at + used], present[at + used]
        buffer.in_order = 0
        _extend_in_order(buffer, present)


@inline
def _extend_in_order(buffer: Record, present: Table) -> None:
    while buffer.in_order < buffer.extent and present[buffer.in_order]:
        buffer.in_order += 1


@inline
def _acquire(state: Streams) -> Int:
    """A free buffer, or else the next one in turn, whose stream then starts afresh."""
    pool = state.pool[0]
    taken = pool.free
    if taken:
        pool.free = state.buffers[taken].next_free
    else:
        pool.hand = taken = pool.hand % BUFFERS + 1
        pool.gaps += state.buffers[taken].extent > 0
    state.buffers[taken].in_order = state.buffers[taken].extent = 0
    return taken


@inline
def _release(state: Streams, number: Int) -> None:
    stream = state.streams[number]
    buffer = state.buffers[stream.buffer]
    if stream.buffer and buffer.owner == number:
        buffer.owner = -1
        buffer.next_free = state.pool[0].free
        state.pool[0].free = stream.buffer
    stream.buffer = 0
