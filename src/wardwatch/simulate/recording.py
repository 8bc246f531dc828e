"""A simulated capture in the making, and the exchanges that can be added to it. Times are in seconds."""

import struct
from collections import Counter
from collections.abc import Iterator
from operator import itemgetter
from pathlib import Path
from random import Random

from wardwatch.capture.packets import ACK, ARP_REPLY, ARP_REQUEST, FIN, ICMP, ICMPV6, PSH, SYN, TCP, UDP
from wardwatch.files import replacing
from wardwatch.simulate import frames
from wardwatch.simulate.frames import EVERYONE, Host

MIDNIGHT = 1_767_571_200  # 5 January 2026, a Monday
LATENCY = 0.0004
PING_FILLER = bytes(range(56))
_SEGMENT_BYTES = 1460


class Recording:
    def __init__(self, seed: int = 0, start: int = MIDNIGHT) -> None:
        self.random, self.start = Random(seed), start
        self.frames: list[tuple[float, bytes]] = []
        self._identities: Counter[str] = Counter()
        self._ports: Counter[str] = Counter()

    def add(self, at: float, frame: bytes) -> None:
        self.frames.append((at, frame))

    def ip(self, at: float, src: Host, dst: Host, protocol: int, body: bytes) -> None:
        self._identities[src.address] += 1
        self.add(at, frames.ip(src, dst, protocol, body, self._identities[src.address]))

    def free_port(self, host: Host) -> int:
        self._ports[host.address] += 1
        return 32768 + (self._ports[host.address] * 7 + host.packed[-1] * 101) % 28000

    def tcp(self, at: float, src: Host, dst: Host, port: int, flags: int, src_port: int = 0) -> None:
        """One packet that belongs to no connection."""
        ports = src_port or self.free_port(src), port
        self.ip(at, src, dst, TCP, frames.tcp_segment(*ports, self.random.getrandbits(32), 0, flags))

    def udp(
        self,
        at: float,
        src: Host,
        dst: Host,
        port: int,
        payload: bytes,
        reply: bytes | None = None,
        src_port: int = 0,
    ) -> None:
        src_port = src_port or self.free_port(src)
        self.ip(at, src, dst, UDP, frames.udp_datagram(src_port, port, payload))
        if reply is not None:
            self.ip(at + 2 * LATENCY, dst, src, UDP, frames.udp_datagram(port, src_port, reply))

    def ping(
        self, at: float, src: Host, dst: Host, payload: bytes = PING_FILLER, reply: bytes | None = PING_FILLER
    ) -> None:
        protocol, request, answer = (ICMP, 8, 0) if len(src.packed) == 4 else (ICMPV6, 128, 129)
        number = self.random.randbytes(4)
        self.ip(at, src, dst, protocol, bytes([request, 0, 0, 0]) + number + payload)
        if reply is not None:
            self.ip(at + LATENCY, dst, src, protocol, bytes([answer, 0, 0, 0]) + number + reply)

    def who_has(self, at: float, asker: Host, wanted: Host, answered: bool = True) -> None:
        self.add(at, frames.arp(ARP_REQUEST, asker, Host(wanted.address, "00:00:00:00:00:00"), EVERYONE))
        if answered:
            self.is_at(at + LATENCY, wanted, asker)

    def is_at(self, at: float, claimant: Host, to: Host) -> None:
        self.add(at, frames.arp(ARP_REPLY, claimant, claimant if to == EVERYONE else to, to))

    def connect(self, at: float, client: Host, server: Host, port: int, src_port: int = 0) -> "Connection":
        return Connection(self, at, (client, server), (src_port or self.free_port(client), port))

    def write(self, path: Path, snap_length: int = 65535) -> Path:
        with replacing(path) as partial, partial.open("wb") as file:
            file.writelines(self.records(snap_length))
        return path

    def records(self, snap_length: int = 65535) -> Iterator[bytes]:
        """A pcap file's header, and then its packets."""
        yield struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, snap_length, 1)
        for at, frame in sorted(self.frames, key=itemgetter(0)):
            second, microsecond = divmod(round(at * 1e6), 1_000_000)
            kept = frame[:snap_length]
            yield struct.pack("<IIII", self.start + second, microsecond, len(kept), len(frame)) + kept


class Connection:
    """A TCP connection after its handshake. `hosts` may be changed, to give the packets another path."""

    def __init__(
        self, recording: Recording, at: float, hosts: tuple[Host, Host], ports: tuple[int, int]
    ) -> None:
        self.at, self.hosts, self.ports, self._recording = at, hosts, ports, recording
        self._next = [recording.random.getrandbits(32), recording.random.getrandbits(32)]
        for side, flags in ((0, SYN), (1, SYN | ACK), (0, ACK)):
            self._packet(side, flags)

    def send(self, data: bytes, after: float = 0, segment_bytes: int = _SEGMENT_BYTES) -> "Connection":
        return self._transfer(0, data, after, segment_bytes)

    def answer(self, data: bytes, after: float = 0, segment_bytes: int = _SEGMENT_BYTES) -> "Connection":
        return self._transfer(1, data, after, segment_bytes)

    def send_beside(self, data: bytes, src: Host, dst: Host, after: float = 0) -> "Connection":
        """Another version of the client's next segment, as a relay or a forger would send it."""
        segment = frames.tcp_segment(*self.ports, self._next[0], self._next[1], ACK | PSH, data)
        self._recording.ip(self.at + after, src, dst, TCP, segment)
        return self

    def wait_until(self, at: float) -> "Connection":
        self.at = max(self.at, at)
        return self

    def close(self) -> None:
        for side, flags in ((0, FIN | ACK), (1, ACK), (1, FIN | ACK), (0, ACK)):
            self._packet(side, flags)

    def _transfer(self, side: int, data: bytes, after: float, segment_bytes: int) -> "Connection":
        self.at += after
        for number, start in enumerate(range(0, len(data), segment_bytes), 1):
            last = start + segment_bytes >= len(data)
            self._packet(side, ACK | PSH * last, data[start : start + segment_bytes])
            if last or number % 4 == 0:
                self._packet(1 - side, ACK)
        return self

    def _packet(self, side: int, flags: int, payload: bytes = b"") -> None:
        other = 1 - side
        numbers = self._next[side], self._next[other] if flags & ACK else 0
        segment = frames.tcp_segment(self.ports[side], self.ports[other], *numbers, flags, payload)
        self._recording.ip(self.at, self.hosts[side], self.hosts[other], TCP, segment)
        self._next[side] += len(payload) + bool(flags & (SYN | FIN))
        self.at += LATENCY / 2
