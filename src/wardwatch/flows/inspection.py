"""The inspector's kernel: hands each metered packet to its parser, and notes who is on the link."""

from typing import NamedTuple

import numpy as np

from wardwatch.capture.packets import (
    ACK,
    ARP,
    ARP_REPLY,
    FIN,
    ICMP,
    ICMPV6,
    LLDP,
    NO_MAC,
    PSH,
    RST,
    SYN,
    TCP,
    UDP,
    Fate,
    is_group_mac,
    is_to_group,
)
from wardwatch.flows import rewrites, streams, terminals
from wardwatch.kernels import Bytes, Int, Record, Table, inline, kernel, paste, record
from wardwatch.prefetch import prefetch
from wardwatch.protocols import echo, lldp, neighbours, registry
from wardwatch.protocols.last_times import is_due
from wardwatch.protocols.messages import MAX_LINE_BYTES, App, Kind, Outbox, emit
from wardwatch.protocols.neighbours import Claim
from wardwatch.protocols.statements import STATEMENTS_PER_PACKET
from wardwatch.wire import IPV4_MAPPED, mix, serial_difference

MESSAGES_PER_PACKET = 256  # room that is kept for one packet; more are counted as lost
SIGHTING_EVERY_TICKS = 120
_LINK_EVENT_EVERY_TICKS = 2
_ANSWER_WITHIN_TICKS = 5
_LOOK_AHEAD = 6  # packets
_REAL_STREAK = 4  # packets in a row from one address
_COPIES = (Fate.RELAYED_COPY.value, Fate.DUPLICATE.value)
_ECHO_TYPES = ((ICMP, 0), (ICMP, 8), (ICMPV6, 128), (ICMPV6, 129))

SENDER = record(address="i8", streak="i8")
SENDER_SLOTS = 1 << 12


class Inspection(NamedTuple):
    talks: Table  # the last row stays blank, to clear others with
    streams: streams.Streams
    last_told: Table
    last_asked: Table
    senders: Table
    segments: rewrites.Segments
    terminals: terminals.Terminals


@kernel
def inspect_packets(
    state: Inspection, data: Bytes, packets: Table, placements: Table, start: int, outbox: Outbox
) -> int:
    """Returns the row to go on from once the full outbox has been taken, or -1 when all is done."""
    cursor = outbox.cursor[0]
    for row in range(start, len(packets)):
        _look_ahead(state, data, packets, placements, min(row + _LOOK_AHEAD, len(packets) - 1))
        packet, placement = packets[row], placements[row]
        if packet.fate != Fate.USED.value and packet.fate not in _COPIES and packet.protocol != LLDP:
            continue
        if (cursor.rows or cursor.statements) and (
            cursor.rows + MESSAGES_PER_PACKET > len(outbox.messages)
            or cursor.text + MESSAGES_PER_PACKET * MAX_LINE_BYTES > len(outbox.text)
            or cursor.statements + STATEMENTS_PER_PACKET > len(outbox.statements)
        ):
            return row
        cursor.packet_start, cursor.packet_statements = cursor.rows, cursor.statements
        payload = data[packet.payload_start : packet.payload_start + packet.payload_captured]
        if len(payload):
            _note_packet(cursor, packet, placement.tick)
        app = App.UNKNOWN.value
        if packet.fate == Fate.USED.value:
            app = _inspect(state, payload, packet, placement, outbox)
        elif packet.fate == Fate.RELAYED_COPY.value:
            _tell_link_event(state, Kind.RELAY, packet, placement.tick, outbox)
        elif packet.protocol == LLDP:
            app = App.LLDP.value
            lldp.parse(payload, packet.src_mac, outbox)
        # A copy is told by its headers and checksum, which a careful forger keeps as they were.
        watched = app in rewrites.WATCHED or packet.fate in _COPIES
        if watched and packet.protocol == TCP and not packet.flags & RST and not packet.later_fragment:
            app = rewrites.compare(state.segments, payload, packet, placement.tick, app, outbox)
        for number in range(cursor.packet_start, cursor.rows):
            _stamp(outbox.messages[number], packet, placement.tick, app)
        for number in range(cursor.packet_statements, cursor.statements):
            _stamp(outbox.statements[number], packet, placement.tick, app)
            outbox.statements[number].ttl = packet.ttl
    return -1


@inline
def _look_ahead(state: Inspection, data: Bytes, packets: Table, placements: Table, row: Int) -> None:
    slot = np.int64(placements[row].slot)
    prefetch(packets, row + _LOOK_AHEAD)
    prefetch(data, packets[row].payload_start)
    prefetch(state.talks, slot)
    prefetch(state.streams.streams, 2 * slot)
    prefetch(state.streams.streams, 2 * slot + 1)


@inline
def _note_packet(cursor: Record, packet: Record, tick: Int) -> None:
    cursor.tick, cursor.time, cursor.port = tick, packet.time, min(packet.src_port, packet.dst_port)
    cursor.src_high, cursor.src_low = packet.src_high, packet.src_low
    cursor.dst_high, cursor.dst_low = packet.dst_high, packet.dst_low
    cursor.sender = mix(mix(0, packet.src_high), packet.src_low)
    cursor.receiver = mix(mix(0, packet.dst_high), packet.dst_low)


@paste
def _inspect(state: Inspection, payload: Bytes, packet: Record, placement: Record, outbox: Outbox) -> Int:
    slot = np.int64(placement.slot)
    if placement.opens_flow:
        state.talks[slot] = state.talks[-1]
        for number in (2 * slot, 2 * slot + 1):
            streams.restart(state.streams, number, 0, False)
    talk = state.talks[slot]
    talk.two_way = placement.two_way
    protocol, kind = np.int64(packet.protocol), np.int64(packet.src_port)
    if packet.has_ports and not packet.later_fragment:
        if protocol == TCP:
            if not registry.is_ignored(talk):
                _read_segment(state.streams, payload, packet, placement, talk, outbox)
            terminals.follow(state.terminals, packet, placement, talk, outbox)
        elif protocol == UDP:
            registry.parse_datagram(payload, (kind, np.int64(packet.dst_port)), talk, outbox)
        elif (protocol, kind) in _ECHO_TYPES:
            echo.parse(payload, packet.payload_bytes, packet.seq, placement.is_reply, talk, outbox)
        elif protocol == ARP or (protocol == ICMPV6 and len(payload) >= 16):
            _read_neighbours(state.last_asked, payload, packet, placement.tick, outbox)
    if protocol != ARP:
        if placement.mac_changed:
            _tell_link_event(state, Kind.MAC_CHANGE, packet, placement.tick, outbox)
        _tell_sighting(state, packet, placement, np.int64(talk.app), outbox)
    return np.int64(talk.app)


@paste
def _read_segment(
    state: streams.Streams, payload: Bytes, packet: Record, placement: Record, talk: Record, outbox: Outbox
) -> None:
    number = 2 * np.int64(placement.slot) + placement.is_reply
    seq = np.int64(packet.seq) + (packet.flags & SYN != 0)
    if packet.flags & SYN and not state.streams[number].started:
        streams.restart(state, number, seq, True)
    if packet.payload_bytes and not packet.flags & RST:
        server_port = np.int64(packet.src_port if placement.is_reply else packet.dst_port)
        streams.feed(state, number, payload, seq, placement.tick, server_port, talk, outbox)
        end = seq + np.int64(packet.payload_bytes)
        if len(payload) < packet.payload_bytes and serial_difference(end, state.streams[number].wanted) > 0:
            streams.restart(state, number, end, True)
    if packet.flags & (FIN | RST):
        registry.close_stream(not placement.is_reply, talk, outbox)


@inline
def _read_neighbours(last_asked: Table, payload: Bytes, packet: Record, tick: Int, outbox: Outbox) -> None:
    if packet.protocol == ARP:
        high, (low, mac) = 0, neighbours.arp_sender(payload)
        is_reply, wanted = packet.src_port == ARP_REPLY, mix(0, packet.dst_low)
    elif packet.src_port in (neighbours.SOLICITATION, neighbours.ADVERTISEMENT):
        high, low, mac = neighbours.discovery_target(payload, packet.src_mac)
        is_reply, wanted = packet.src_port == neighbours.ADVERTISEMENT, mix(high, low)
    else:
        return
    if is_reply:
        asked = not is_due(last_asked, mix(mix(high, low), packet.dst_low), tick, _ANSWER_WITHIN_TICKS, False)
        to_all = is_group_mac(packet.dst_mac) or packet.dst_mac == NO_MAC
        claim = Claim.ANSWER.value if asked else Claim.ANNOUNCEMENT.value if to_all else Claim.WHISPER.value
    else:
        is_due(last_asked, mix(wanted, packet.src_low), tick, 0)
        if packet.protocol != ARP:
            return
        claim = Claim.ANNOUNCEMENT.value if packet.src_low == packet.dst_low else Claim.ASKING.value
    if low == IPV4_MAPPED or mac <= 0 or is_group_mac(mac):  # a probe comes from 0.0.0.0, and claims nothing
        return
    in_passing = claim in (Claim.ASKING.value, Claim.ANSWER.value)
    if not in_passing or is_due(last_asked, mix(mix(mix(high, low), mac), claim), tick, 1):
        message = emit(outbox, Kind.CLAIM)
        message.address_high, message.address_low, message.mac, message.code = high, low, mac, claim


@inline
def _tell_sighting(state: Inspection, packet: Record, placement: Record, app: Int, outbox: Outbox) -> None:
    """The made-up senders of a flood answer nobody, and one MAC sends from a new one each time."""
    address = mix(mix(0, packet.src_high), packet.src_low)
    converses = placement.two_way and packet.flags & (SYN | ACK) != SYN
    if not converses and app == App.UNKNOWN.value and not is_to_group(packet) and not packet.flags & PSH:
        sender = state.senders[mix(0, packet.src_mac) & (len(state.senders) - 1)]
        sender.streak = sender.streak + 1 if sender.address == address else 1
        sender.address = address
        if sender.streak < _REAL_STREAK:
            return
    key = mix(mix(address, packet.src_mac), app << 9 | np.int64(packet.ttl) << 1 | converses)
    if is_due(state.last_told, key, placement.tick, SIGHTING_EVERY_TICKS):
        sighting = emit(outbox, Kind.SIGHTING)
        sighting.value, sighting.code = packet.ttl, converses


@inline
def _tell_link_event(state: Inspection, kind: Kind, packet: Record, tick: Int, outbox: Outbox) -> None:
    key = mix(mix(mix(kind.value << 56, packet.src_mac), packet.dst_mac), 0)
    if is_due(state.last_told, key, tick, _LINK_EVENT_EVERY_TICKS):
        emit(outbox, kind)


@inline
def _stamp(message: Record, packet: Record, tick: Int, app: Int) -> None:
    sender = packet.src_high, packet.src_low, packet.src_port, packet.src_mac
    receiver = packet.dst_high, packet.dst_low, packet.dst_port, packet.dst_mac
    message.src_high, message.src_low, message.src_port, message.src_mac = (
        receiver if message.to_client else sender
    )
    message.dst_high, message.dst_low, message.dst_port, message.dst_mac = (
        sender if message.to_client else receiver
    )
    message.tick = tick
    message.time = packet.time
    message.vlan = packet.vlan
    message.app = app
