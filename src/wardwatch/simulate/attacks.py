"""Attacks, each added to a recording from a given time on."""

import base64
from collections.abc import Iterable
from ipaddress import IPv4Address

from wardwatch.capture.packets import ACK, RST, SYN
from wardwatch.simulate import dicom, hl7, payloads
from wardwatch.simulate.frames import Host
from wardwatch.simulate.recording import LATENCY, Connection, Recording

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


def beacon(recording: Recording, at: float, device: Host, controller: Host) -> None:
    for number in range(120):
        recording.connect(at + 60 * number, device, controller, 443).send(bytes(310)).answer(
            bytes(90)
        ).close()


def dns_tunnel(recording: Recording, at: float, device: Host, resolver: Host, domain: str) -> None:
    for number in range(300):
        data = base64.b32encode(recording.random.randbytes(70)).decode().lower()
        exchange = payloads.dns_exchange(number, f"{data[:56]}.{data[56:]}.{domain}", _TXT, b"\x02ok")
        recording.udp(at + number * 0.4, device, resolver, 53, *exchange)


def rewrite_in_transit(connection: Connection, attacker: Host, original: bytes, altered: bytes) -> None:
    """The client's message goes to the attacker's MAC, and on from there with other content."""
    client, server = connection.hosts
    connection.send_beside(original, client, Host(server.address, attacker.mac))
    connection.hosts = Host(client.address, attacker.mac, client.ttl), server
    connection.send(altered, after=2 * LATENCY)
    connection.hosts = client, server


def send_as_device(
    recording: Recording, at: float, attacker: Host, receiver: Host, messages: Iterable[bytes]
) -> None:
    """HL7 messages under a device's name, whether made up or recorded earlier."""
    connection = recording.connect(at, attacker, receiver, hl7.PORT)
    for number, message in enumerate(messages):
        hl7.deliver(connection.wait_until(at + number), message)
    connection.close()


def title_guessing(recording: Recording, at: float, attacker: Host, archive: Host, guesses: int = 30) -> None:
    for number in range(guesses):
        connection = recording.connect(at + number, attacker, archive, dicom.PORT)
        dicom.associate(connection, "FINDSCU", f"PACS{number}", accepted=False).close()


def bulk_retrieval(
    recording: Recording, at: float, attacker: Host, archive: Host, title: str, studies: int = 60
) -> None:
    connection = dicom.associate(recording.connect(at, attacker, archive, dicom.PORT), "FINDSCU", title)
    matches = [{dicom.STUDY: f"2.25.{number}"} for number in range(1, studies + 1)]
    dicom.find(connection, {dicom.NAME: "*", dicom.STUDY: ""}, *matches)
    for match in matches:
        dicom.move(connection, match)
    dicom.release(connection)


def wildcard_subscription(recording: Recording, at: float, attacker: Host, broker: Host) -> None:
    connection = payloads.mqtt_log_in(recording.connect(at, attacker, broker, 1883), "explorer")
    payloads.mqtt_subscribe(connection, "#").close()
