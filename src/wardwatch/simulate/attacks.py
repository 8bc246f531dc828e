"""Attacks, each added to a recording from a given time on."""

import base64
from collections.abc import Iterable
from ipaddress import IPv4Address

from wardwatch.capture.packets import ACK, RST, SYN
from wardwatch.simulate import payloads
from wardwatch.simulate.frames import Host
from wardwatch.simulate.recording import LATENCY, Recording

_TXT = 16


def port_scan(
    recording: Recording,
    at: float,
    attacker: Host,
    target: Host,
    ports: Iterable[int] = range(1, 1001),
    pause: float = 0.005,
) -> None:
    own_port = recording.free_port(attacker)
    for number, port in enumerate(ports):
        recording.tcp(at + number * pause, attacker, target, port, SYN, own_port)
        recording.tcp(at + number * pause + LATENCY, target, attacker, own_port, RST | ACK, port)


def syn_flood(recording: Recording, at: float, router: Host, target: Host, port: int, sources: int) -> None:
    for number in range(sources):
        forged = Host(str(IPv4Address(recording.random.randrange(11 << 24, 100 << 24))), router.mac, 51)
        recording.tcp(at + number / 3000, forged, target, port, SYN)


def arp_poisoning(
    recording: Recording, at: float, attacker: Host, ends: tuple[Host, Host], seconds: int
) -> None:
    for second in range(0, seconds, 2):
        for victim, other in (ends, ends[::-1]):
            recording.is_at(at + second, Host(other.address, attacker.mac), victim)


def ssh_guessing(recording: Recording, at: float, attacker: Host, target: Host, port: int = 22) -> None:
    for number in range(20):
        connection = recording.connect(at + 7 * number, attacker, target, port)
        payloads.ssh_log_in(connection, refusals=3, accepted=False).close()


def dns_tunnel(recording: Recording, at: float, device: Host, resolver: Host, domain: str) -> None:
    for number in range(300):
        data = base64.b32encode(recording.random.randbytes(70)).decode().lower()
        exchange = payloads.dns_exchange(number, f"{data[:56]}.{data[56:]}.{domain}", _TXT, b"\x02ok")
        recording.udp(at + number * 0.4, device, resolver, 53, *exchange)
