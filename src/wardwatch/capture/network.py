"""IPv4, IPv6 and ARP, and the ports of what they carry."""

import numpy as np

from wardwatch.capture import layers
from wardwatch.capture.layers import stop, too_short
from wardwatch.capture.packets import (
    ARP,
    ARP_REPLY,
    ARP_REQUEST,
    ICMP,
    ICMPV6,
    SCTP,
    TCP,
    UDP,
    Fate,
)
from wardwatch.capture.tunnels import opens_gre, udp_tunnel
from wardwatch.kernels import Bytes, Int, Record, Table, inline, record
from wardwatch.wire import IPV4_MAPPED, be16, be32, be64, mix, u8

# The ports in a datagram's first fragment, kept for the fragments that follow.
FIRST_FRAGMENT = record(datagram="i8", src_port="u2", dst_port="u2")
FRAGMENT_SLOTS = 1 << 14

_IPV4_INSIDE, _IPV6_INSIDE, _FRAGMENT, _GRE, _AUTHENTICATION = 4, 41, 44, 47, 51
_EXTENSIONS = (0, 43, _FRAGMENT, _AUTHENTICATION, 60)
_WHOLE, _FIRST, _LATER = 0, 1, 2


def _counterparts(*pairs: tuple[int, int]) -> Table:
    types = np.full(256, -1, np.int16)
    for request, reply in pairs:
        types[request], types[reply] = reply, request
    return types


# Requests and replies that make one flow, as the Community ID specification pairs them.
_ICMP_COUNTERPARTS = _counterparts((8, 0), (10, 9), (13, 14), (15, 16), (17, 18))
_ICMPV6_COUNTERPARTS = _counterparts((128, 129), (130, 131), (133, 134), (135, 136), (139, 140), (144, 145))


@inline
def icmp_counterpart(protocol: Int, kind: Int) -> Int:
    """The type that answers this one or is answered by it, or -1."""
    return _ICMP_COUNTERPARTS[kind] if protocol == ICMP else _ICMPV6_COUNTERPARTS[kind]


@inline
def ip(frame: Bytes, at: Int, layer: Int, packet: Record, fragments: Table) -> tuple[Int, Int]:
    if at + (20 if layer == layers.IPV4 else 40) > len(frame):
        return too_short(packet)
    if layer == layers.IPV4:
        body, identity, part = _ipv4(frame, at, packet)
    else:
        body, identity, part = _ipv6(frame, at, packet)
    end = at + np.int64(packet.ip_bytes)
    if not at + 20 <= body <= end:
        return stop(packet, Fate.MALFORMED)
    packet.truncated = end > len(frame)
    datagram = mix(mix(mix(packet.src_high, packet.src_low), packet.dst_high), packet.dst_low)
    datagram = mix(datagram, identity << 8 | np.int64(packet.protocol))
    segment = frame[: min(end, len(frame))]
    packet.digest = _digest(segment, body, mix(datagram, end - body))
    packet.src_port = packet.dst_port = 0
    packet.has_ports = False
    packet.later_fragment = part == _LATER
    following, payload = (layers.DONE, body) if part == _LATER else _transport(segment, body, packet)
    if payload > end:
        return stop(packet, Fate.MALFORMED)
    if part != _WHOLE:
        _share_ports(fragments[datagram & (FRAGMENT_SLOTS - 1)], datagram, packet)
    packet.payload_bytes = end - payload
    packet.payload_start = min(payload, len(segment))
    packet.payload_captured = len(segment) - packet.payload_start
    return following, payload


@inline
def arp(frame: Bytes, at: Int, packet: Record) -> tuple[Int, Int]:
    if at + 28 > len(frame):
        return too_short(packet)
    operation = be16(frame, at + 6)
    if be32(frame, at + 2) != 0x08000604 or operation not in (ARP_REQUEST, ARP_REPLY):
        return stop(packet, Fate.NOT_IP)
    packet.protocol = ARP
    packet.src_high = packet.dst_high = 0
    packet.src_low = IPV4_MAPPED | be32(frame, at + 14)
    packet.dst_low = IPV4_MAPPED | be32(frame, at + 24)
    packet.src_port = operation
    packet.dst_port = ARP_REQUEST + ARP_REPLY - operation
    packet.has_ports = True
    packet.later_fragment = packet.truncated = False
    packet.ttl = packet.payload_bytes = 0
    packet.ip_bytes = packet.payload_captured = 28
    packet.payload_start = at
    packet.digest = _digest(frame[: at + 28], at + 4, packet.dst_mac)
    return layers.DONE, at


@inline
def _ipv4(frame: Bytes, at: Int, packet: Record) -> tuple[Int, Int, Int]:
    """Returns where the body starts, the datagram's identity, and which fragment this is."""
    packet.src_high = packet.dst_high = 0
    packet.src_low = IPV4_MAPPED | be32(frame, at + 12)
    packet.dst_low = IPV4_MAPPED | be32(frame, at + 16)
    packet.ttl = u8(frame, at + 8)
    packet.protocol = u8(frame, at + 9)
    # Segmentation offload leaves the length at zero.
    packet.ip_bytes = be16(frame, at + 2) or np.int64(packet.frame_bytes) - at
    fragment = be16(frame, at + 6)
    header = 4 * (u8(frame, at) & 0x0F) if u8(frame, at) >> 4 == 4 else 0
    return at + header, be16(frame, at + 4), _LATER if fragment & 0x1FFF else fragment >> 13 & _FIRST


@inline
def _ipv6(frame: Bytes, at: Int, packet: Record) -> tuple[Int, Int, Int]:
    packet.src_high = be64(frame, at + 8)
    packet.src_low = be64(frame, at + 16)
    packet.dst_high = be64(frame, at + 24)
    packet.dst_low = be64(frame, at + 32)
    packet.ttl = u8(frame, at + 7)
    length = be16(frame, at + 4)  # zero in a jumbogram, and under offload
    packet.ip_bytes = 40 + length if length else np.int64(packet.frame_bytes) - at
    protocol, body, identity, part = u8(frame, at + 6), at + 40, 0, _WHOLE
    while protocol in _EXTENSIONS and body + 8 <= len(frame) and part != _LATER:
        if protocol == _FRAGMENT:
            identity, size = be32(frame, body + 4), 8
            part = _LATER if be16(frame, body + 2) >> 3 else u8(frame, body + 3) & _FIRST
        elif protocol == _AUTHENTICATION:
            size = 4 * u8(frame, body + 1) + 8
        else:
            size = 8 * u8(frame, body + 1) + 8
        protocol = u8(frame, body)
        body += size
    packet.protocol = protocol
    return body if u8(frame, at) >> 4 == 6 else at, identity, part


@inline
def _transport(segment: Bytes, at: Int, packet: Record) -> tuple[Int, Int]:
    """A header that is cut off leaves the packet without ports, in a flow between its two addresses."""
    protocol, room = packet.protocol, len(segment) - at
    if (protocol == TCP and room >= 14) or (protocol in (UDP, SCTP) and room >= 4):
        packet.src_port = be16(segment, at)
        packet.dst_port = be16(segment, at + 2)
        packet.has_ports = True
        if protocol == TCP:
            packet.seq = be32(segment, at + 4)
            packet.ack = be32(segment, at + 8)
            packet.flags = u8(segment, at + 13)
            packet.window = be16(segment, at + 14) if room >= 16 else 0
            return layers.DONE, at + max(20, 4 * (u8(segment, at + 12) >> 4))
        if protocol == UDP:
            return udp_tunnel(segment, at + 8, be16(segment, at + 2)), at + 8
        return layers.DONE, at + 12
    if protocol in (ICMP, ICMPV6) and room >= 2:
        counterpart = icmp_counterpart(protocol, u8(segment, at))
        packet.src_port = u8(segment, at)
        packet.dst_port = counterpart if counterpart >= 0 else u8(segment, at + 1)
        packet.has_ports = True
        packet.seq = be32(segment, at + 4) if room >= 8 else 0  # an echo's identifier and number
        return layers.DONE, at + 8
    if protocol in (_IPV4_INSIDE, _IPV6_INSIDE) and room >= 20 and u8(segment, at) >> 4 in (4, 6):
        return layers.ANY_IP, at
    return layers.GRE if protocol == _GRE and opens_gre(segment, at) else layers.DONE, at


@inline
def _share_ports(first: Record, datagram: Int, packet: Record) -> None:
    if packet.has_ports:
        first.datagram = datagram
        first.src_port = packet.src_port
        first.dst_port = packet.dst_port
    elif first.datagram == datagram:
        packet.src_port = first.src_port
        packet.dst_port = first.dst_port
        packet.has_ports = True


@inline
def _digest(segment: Bytes, at: Int, digest: Int) -> Int:
    """The first 24 bytes hold ports, sequence numbers and a checksum of the rest; offloading can void the
    checksum, so the last 8 go in too."""
    for word in range(at, min(at + 24, len(segment) - 7), 8):
        digest = mix(digest, be64(segment, word))
    return mix(digest, be64(segment, len(segment) - 8))
