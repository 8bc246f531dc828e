"""Builds Ethernet frames."""

import struct
from dataclasses import dataclass
from functools import cached_property
from ipaddress import ip_address

from wardwatch.capture.layers import ARP_FRAME, IPV4, IPV6
from wardwatch.capture.packets import ICMP, ICMPV6, TCP, UDP

BROADCAST_MAC = "ff:ff:ff:ff:ff:ff"
_CHECKSUM_OFFSETS = {TCP: 16, UDP: 6, ICMP: 2, ICMPV6: 2}


@dataclass(frozen=True)
class Host:
    """A host as the capture shows it: one behind a router has the router's MAC, and a lower TTL."""

    address: str
    mac: str
    ttl: int = 64

    @cached_property
    def packed(self) -> bytes:
        return ip_address(self.address).packed

    @cached_property
    def packed_mac(self) -> bytes:
        return bytes.fromhex(self.mac.replace(":", ""))

    def through(self, router: "Host", hops: int = 1) -> "Host":
        return Host(self.address, router.mac, self.ttl - hops)


EVERYONE = Host("255.255.255.255", BROADCAST_MAC)


def ethernet(src: Host, dst: Host, ethertype: int, body: bytes) -> bytes:
    return dst.packed_mac + src.packed_mac + ethertype.to_bytes(2) + body


def ip(src: Host, dst: Host, protocol: int, body: bytes, identity: int = 0, fragment: int = 0) -> bytes:
    """A whole frame. `body` starts with the transport header, whose checksum is filled in."""
    addresses = src.packed + dst.packed
    if protocol in _CHECKSUM_OFFSETS and not fragment:
        pseudo_header = b"" if protocol == ICMP else addresses + struct.pack(">HH", protocol, len(body))
        body = _with_checksum(body, _CHECKSUM_OFFSETS[protocol], pseudo_header)
    if len(src.packed) == 16:
        header = struct.pack(">IHBB", 6 << 28, len(body), protocol, src.ttl) + addresses
        return ethernet(src, dst, IPV6, header + body)
    header = struct.pack(">BxHHHBB2x", 0x45, 20 + len(body), identity & 0xFFFF, fragment, src.ttl, protocol)
    return ethernet(src, dst, IPV4, _with_checksum(header + addresses, 10) + body)


def tcp_segment(src_port: int, dst_port: int, seq: int, ack: int, flags: int, payload: bytes = b"") -> bytes:
    numbers = seq & 0xFFFFFFFF, ack & 0xFFFFFFFF
    return struct.pack(">HHIIBBH4x", src_port, dst_port, *numbers, 0x50, flags, 64240) + payload


def udp_datagram(src_port: int, dst_port: int, payload: bytes) -> bytes:
    return struct.pack(">HHH2x", src_port, dst_port, 8 + len(payload)) + payload


def arp(operation: int, sender: Host, target: Host, to: Host) -> bytes:
    body = struct.pack(">HHBBH", 1, IPV4, 6, 4, operation) + sender.packed_mac + sender.packed
    return ethernet(sender, to, ARP_FRAME, body + target.packed_mac + target.packed)


def _with_checksum(data: bytes, offset: int, pseudo_header: bytes = b"") -> bytes:
    # The ones' complement sum of 16-bit words is the remainder of the whole number (RFC 1071).
    total = int.from_bytes(pseudo_header + data + bytes(len(data) % 2)) % 0xFFFF
    return data[:offset] + (0xFFFF - total).to_bytes(2) + data[offset + 2 :]
