"""Notices a TCP segment of a clinical connection that is seen twice, on two paths, with different bytes.

A sender retransmits the same bytes and a router forwards them, so a difference is somebody's doing. The
starts of recent segments wait in a ring in memory, and are soon written over.
"""

from typing import NamedTuple

import numpy as np

from wardwatch.capture.packets import NO_MAC
from wardwatch.kernels import Bytes, Int, Record, Table, inline, record, subroutine
from wardwatch.protocols.messages import App, Kind, Outbox, emit
from wardwatch.wire import mix

WATCHED = (App.HL7.value, App.MQTT.value, App.FHIR.value, App.SDC.value, App.IEEE11073.value)
_SLOTS, RING_BYTES, _BYTES_COMPARED = 1 << 14, 1 << 22, 2048
_WITHIN_TICKS = 120  # leaves an injected segment time to meet the real one
_SEGMENT = record(
    key="i8", tick="i8", time="i8", start="i8", src_mac="i8", dst_mac="i8", length="i4", ttl="u1", app="u1"
)


class Segments(NamedTuple):
    slots: Table
    ring: Bytes
    written: Table


def new_segments() -> Segments:
    return Segments(
        np.zeros(_SLOTS, _SEGMENT), np.zeros(RING_BYTES + _BYTES_COMPARED, np.uint8), np.zeros(1, np.int64)
    )


@inline
def key_of(packet: Record) -> Int:
    key = mix(mix(mix(mix(0, packet.src_high), packet.src_low), packet.dst_high), packet.dst_low)
    return mix(key, np.int64(packet.seq) << 31 ^ np.int64(packet.src_port) << 16 ^ np.int64(packet.dst_port))


@inline
def is_comparable(recent: Segments, earlier: Record, tick: Int) -> bool:
    """Whether a segment is recent enough, and its bytes are still in the ring."""
    kept = recent.written[0] - earlier.start < RING_BYTES - _BYTES_COMPARED
    return kept and tick - earlier.tick <= _WITHIN_TICKS


@subroutine
def compare(recent: Segments, payload: Bytes, packet: Record, tick: Int, app: Int, outbox: Outbox) -> Int:
    """Returns the App of the segment's connection, which is UNKNOWN on entry for a packet taken as a copy."""
    if len(payload) < 2:  # a keep-alive may hold one arbitrary byte
        return app
    key = key_of(packet)
    earlier, length = recent.slots[key & (_SLOTS - 1)], min(len(payload), _BYTES_COMPARED)
    if earlier.key == key and is_comparable(recent, earlier, tick):
        start, differences = earlier.start % RING_BYTES, 0
        for at in range(min(length, earlier.length)):
            differences += int(recent.ring[start + at] != payload[at])
        other_path = packet.src_mac != earlier.src_mac or packet.ttl != earlier.ttl
        # Two senders cannot use one wire at one instant: that is a file merged from edited copies.
        if differences and other_path and (packet.time != earlier.time or packet.src_mac == earlier.dst_mac):
            _tell(earlier, packet, outbox)
            earlier.key = 0
        return np.int64(earlier.app)
    if app != App.UNKNOWN.value:
        earlier.key, earlier.tick, earlier.start, earlier.length = key, tick, recent.written[0], length
        earlier.src_mac, earlier.dst_mac, earlier.ttl, earlier.app = (
            packet.src_mac,
            packet.dst_mac,
            packet.ttl,
            app,
        )
        earlier.time = packet.time
        room = recent.ring[earlier.start % RING_BYTES :]
        for at in range(length):
            room[at] = payload[at]
        recent.written[0] += length
    return app


@subroutine
def _tell(earlier: Record, packet: Record, outbox: Outbox) -> None:
    message = emit(outbox, Kind.REWRITTEN)
    message.code = int(packet.src_mac == earlier.dst_mac != NO_MAC)
    message.mac, message.value = earlier.src_mac, packet.seq
