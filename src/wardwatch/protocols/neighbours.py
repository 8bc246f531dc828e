"""ARP (RFC 826) and IPv6 neighbour discovery (RFC 4861): which MAC claims an address, and who had asked."""

from enum import IntEnum

from wardwatch.kernels import Bytes, Int, inline
from wardwatch.wire import IPV4_MAPPED, be32, be48, be64, u8

SOLICITATION, ADVERTISEMENT = 135, 136
_TARGET_LINK_ADDRESS = 2


class Claim(IntEnum):
    ASKING = 0  # in passing, as the sender of a request
    ANSWER = 1  # in reply to a request
    ANNOUNCEMENT = 2  # to everyone, unasked
    WHISPER = 3  # to one host, unasked


@inline
def arp_sender(data: Bytes) -> tuple[Int, Int]:
    """The low half of the sender's address, and its MAC."""
    return IPV4_MAPPED | be32(data, 14), be48(data, 8)


@inline
def discovery_target(data: Bytes, sender_mac: Int) -> tuple[Int, Int, Int]:
    """Both halves of the target's address and its MAC, from at least 16 bytes after the ICMPv6 header."""
    at, mac = 16, sender_mac
    while at + 8 <= len(data) and u8(data, at + 1):
        if u8(data, at) == _TARGET_LINK_ADDRESS:
            mac = be48(data, at + 2)
        at += 8 * u8(data, at + 1)
    return be64(data, 0), be64(data, 8), mac
