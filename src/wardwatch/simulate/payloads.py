"""Messages of everyday network protocols."""

import struct

from wardwatch.simulate.frames import Host
from wardwatch.simulate.recording import Connection

DHCP_DISCOVER, DHCP_OFFER, DHCP_REQUEST, DHCP_ACK = 1, 2, 3, 5
_SYS_UP_TIME = bytes.fromhex("06082b06010201010300")


def dns_name(name: str) -> bytes:
    return b"".join(bytes([len(label)]) + label.encode() for label in name.split(".")) + b"\0"


def dns_exchange(number: int, name: str, kind: int = 1, data: bytes = bytes(4)) -> tuple[bytes, bytes]:
    """A query and its answer."""
    question = dns_name(name) + struct.pack(">HH", kind, 1)
    answer = struct.pack(">HHHIH", 0xC00C, kind, 1, 300, len(data)) + data
    return (
        struct.pack(">HHH6x", number & 0xFFFF, 0x0100, 1) + question,
        struct.pack(">HHHH4x", number & 0xFFFF, 0x8180, 1, 1) + question + answer,
    )


def dhcp(kind: int, client: Host, options: dict[int, bytes] | None = None) -> bytes:
    from_server = kind in (DHCP_OFFER, DHCP_ACK)
    given = client.packed if from_server else bytes(4)
    fixed = struct.pack(
        ">BBBx4s8x4s8x6s202x", 1 + from_server, 1, 6, client.packed_mac[2:], given, client.packed_mac
    )
    listed = {53: bytes([kind]), **(options or {})}
    return fixed + b"\x63\x82\x53\x63" + b"".join(bytes([c, len(v)]) + v for c, v in listed.items()) + b"\xff"


def snmp_exchange(number: int) -> tuple[bytes, bytes]:
    """A request for a device's uptime, and its answer."""

    def field(tag: int, content: bytes) -> bytes:
        return bytes([tag, len(content)]) + content

    def message(kind: int, value: bytes) -> bytes:
        request = field(2, (number % 30000 + 256).to_bytes(2)) + field(2, b"\0") * 2
        request += field(0x30, field(0x30, _SYS_UP_TIME + value))
        return field(0x30, field(2, b"\1") + field(4, b"public") + field(kind, request))

    return message(0xA0, field(5, b"")), message(0xA2, field(0x43, (number % 30000 + 256).to_bytes(2)))


def mqtt_packet(first_byte: int, body: bytes) -> bytes:
    length, spelled = len(body), b""
    while length > 0x7F:
        length, spelled = length >> 7, spelled + bytes([length & 0x7F | 0x80])
    return bytes([first_byte]) + spelled + bytes([length]) + body


def mqtt_text(text: str) -> bytes:
    return len(text.encode()).to_bytes(2) + text.encode()


def mqtt_publish(topic: str, content: bytes) -> bytes:
    return mqtt_packet(0x30, mqtt_text(topic) + content)


def mqtt_subscribe(connection: Connection, topics: str) -> Connection:
    connection.send(mqtt_packet(0x82, b"\0\1" + mqtt_text(topics) + b"\0"))
    return connection.answer(mqtt_packet(0x90, b"\0\1\0"))


def mqtt_log_in(
    connection: Connection, client: str, password: str = "", accepted: bool = True, clean: bool = True
) -> Connection:
    credentials = mqtt_text("device") + mqtt_text(password) if password else b""
    header = mqtt_text("MQTT") + bytes([4, 0xC0 * bool(password) | 0x02 * clean, 0, 60])
    connection.send(mqtt_packet(0x10, header + mqtt_text(client) + credentials))
    return connection.answer(mqtt_packet(0x20, bytes([0, 0 if accepted else 5])))


def ssh_log_in(connection: Connection, refusals: int = 0, accepted: bool = True) -> Connection:
    """Messages of the sizes that OpenSSH sends with ChaCha20-Poly1305."""

    def plain(kind: int, size: int) -> bytes:
        return struct.pack(">IBB", size - 4, 4, kind) + bytes(size - 6)

    connection.send(b"SSH-2.0-OpenSSH_9.2\r\n").answer(b"SSH-2.0-OpenSSH_9.2\r\n")
    connection.send(plain(20, 1432)).answer(plain(20, 1080)).send(plain(30, 48))
    connection.answer(plain(31, 264) + plain(21, 16) + bytes(316)).send(plain(21, 16))
    connection.send(bytes(44)).answer(bytes(44)).send(bytes(68)).answer(bytes(52))
    for _ in range(refusals):
        connection.send(bytes(148)).answer(bytes(52), after=2)
    return connection.send(bytes(148)).answer(bytes(28), after=0.02) if accepted else connection
