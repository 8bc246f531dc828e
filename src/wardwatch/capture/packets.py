"""What a decoded packet looks like."""

from enum import IntEnum
from typing import NamedTuple

from wardwatch.kernels import Bytes, Int, Record, Table, inline, record
from wardwatch.wire import ADDRESSES

SECOND = 1_000_000_000
MAX_RECORD_BYTES = 16 << 20  # far above any real frame: Wireshark stops at 256 KiB

ICMP, TCP, UDP, ICMPV6, SCTP = 1, 6, 17, 58, 132
ARP = 256  # has no IP protocol number, but is metered like one
LLDP = 257  # is not metered, but its payload is read
FIN, SYN, RST, PSH, ACK, URG = 0x01, 0x02, 0x04, 0x08, 0x10, 0x20
ARP_REQUEST, ARP_REPLY = 1, 2
NO_MAC = -1


class Fate(IntEnum):
    """Whether a packet is used, or the reason that it is not."""

    USED = 0
    NOT_IP = 1
    MALFORMED = 2
    HEADERS_CUT_OFF = 3
    ENCRYPTED_WIRELESS = 4
    UNKNOWN_LINK_TYPE = 5
    NESTED_TOO_DEEP = 6
    DUPLICATE = 7
    RELAYED_COPY = 8
    SAMPLED_OUT = 9


# Where a packet lies in a chunk of a file.
FRAME = record(time="i8", start="i4", captured="i4", length="u4", link_type="i4")

PACKET = record(
    time="i8",  # nanoseconds since 1970
    **ADDRESSES,
    src_mac="i8",
    dst_mac="i8",
    digest="i8",  # of what stays the same from one hop to the next
    seq="u4",
    ack="u4",  # TCP only
    frame_bytes="u4",
    ip_bytes="u4",
    payload_bytes="u4",
    payload_start="i4",  # in the batch's data
    payload_captured="i4",
    # ICMP and ARP have no ports: they hold the message's type, then its counterpart's type or its code.
    src_port="u2",
    dst_port="u2",
    protocol="u2",
    vlan="u2",
    window="u2",
    flags="u1",
    ttl="u1",
    fate="u1",
    has_ports="?",
    later_fragment="?",
    truncated="?",
)


class PacketBatch(NamedTuple):
    data: Bytes
    packets: Table


@inline
def is_ipv4(high: Int, low: Int) -> bool:
    return high == 0 and low >> 32 == 0xFFFF


@inline
def is_group_mac(mac: Int) -> bool:
    return mac != NO_MAC and mac >> 40 & 1 == 1


@inline
def is_to_group(packet: Record) -> bool:
    """Whether a packet goes to a multicast or broadcast address."""
    if packet.protocol == ARP:
        return False
    if is_group_mac(packet.dst_mac):
        return True
    if is_ipv4(packet.dst_high, packet.dst_low):
        return packet.dst_low >> 24 & 0xFF >= 224 or (
            packet.dst_mac == NO_MAC and packet.dst_low & 0xFF == 255
        )
    return packet.dst_high >> 56 & 0xFF == 0xFF
