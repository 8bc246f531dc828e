"""Lays the packets of one capture into another, as if a device of the second had sent and received them."""

import struct
from collections import Counter
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path

from traffic import PCAP_HEADER, read_frames

from wardwatch.capture.packets import SECOND

Packet = tuple[int, bytes, int]  # time, captured bytes, length on the wire
IPV4, ARP, VLAN, SLL = b"\x08\x00", b"\x08\x06", b"\x81\x00", 113


def read(path: Path) -> list[Packet]:
    """As Ethernet."""
    data, frames = read_frames(path)
    packets = []
    for time, start, captured, length, link_type in frames.tolist():
        cooked = 2 * (link_type == SLL)
        packets.append((time, data[start + cooked : start + captured].tobytes(), length - cooked))
    return packets


def write(path: Path, packets: list[Packet]) -> Path:
    with path.open("wb") as file:
        file.write(PCAP_HEADER)
        for time, frame, length in sorted(packets, key=lambda packet: packet[0]):
            file.write(
                struct.pack("<IIII", time // SECOND, time % SECOND // 1000, len(frame), length) + frame
            )
    return path


def _untagged(frame: bytes) -> bytes:
    return frame[:12] + frame[16:] if frame[12:14] == VLAN else frame


@dataclass(frozen=True)
class Place:
    """How a device's packets look in its own capture."""

    address: bytes
    mac: bytes
    router: bytes
    ttl: int
    inbound_ttl: int
    inbound_tag: bytes

    @classmethod
    def of(cls, packets: list[Packet]) -> "Place":
        tcp = [
            (frame, plain)
            for _, frame, _ in packets
            if (plain := _untagged(frame))[12:14] == IPV4 and plain[23] == 6
        ]
        own = Counter((p[26:30], p[6:12], p[:6], p[22]) for _, p in tcp if ip_address(p[26:30]).is_private)
        address, mac, router, ttl = own.most_common(1)[0][0]
        inbound = Counter(
            (p[22], f[12:16] if f[12:14] == VLAN else b"") for f, p in tcp if p[30:34] == address
        )
        return cls(address, mac, router, ttl, *inbound.most_common(1)[0][0])


def lay(packets: list[Packet], role: str, place: Place, at: int, headers_only: bool = False) -> list[Packet]:
    """The packets to and from the address `role`, moved to the time `at` and given to the device."""
    old, laid = ip_address(role).packed, []
    old_macs = {frame[6:12] for _, frame, _ in packets if frame[12:14] == IPV4 and frame[26:30] == old}
    for time, captured, length in packets:
        frame = bytearray(_untagged(captured))
        length -= len(captured) - len(frame)
        if frame[12:14] == IPV4 and frame[26:30] == old:
            frame[:12], frame[22], frame[26:30] = place.router + place.mac, place.ttl, place.address
        elif frame[12:14] == IPV4 and frame[30:34] == old:
            frame[:12], frame[22], frame[30:34] = place.mac + place.router, place.inbound_ttl, place.address
        elif frame[12:14] == ARP and old in frame[28:42]:
            frame = frame.replace(old, place.address)
            for mac in old_macs:
                frame = frame.replace(mac, place.mac)
        else:
            continue
        frame = frame[: _headers(frame)] if headers_only else frame
        tag = place.inbound_tag if frame[:6] == place.mac else b""
        laid.append((at + time - packets[0][0], bytes(frame[:12] + tag + frame[12:]), length + len(tag)))
    return laid


def _headers(frame: bytearray) -> int:
    """The week-long captures keep 54 bytes of a packet. They keep DNS whole, which these attacks are not given."""
    return len(frame) if frame[12:14] == ARP else 54
