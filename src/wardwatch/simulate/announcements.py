"""What devices say about themselves, and the opening messages of the ward's less common protocols."""

import struct

from wardwatch.capture.layers import LLDP_FRAME
from wardwatch.simulate import frames
from wardwatch.simulate.frames import Host
from wardwatch.simulate.payloads import dns_name

MDNS_GROUP = Host("224.0.0.251", "01:00:5e:00:00:fb")
DISCOVERY_GROUP = Host("239.255.255.250", "01:00:5e:7f:ff:fa")  # for SSDP and WS-Discovery
_NEAREST_BRIDGE = Host("0.0.0.0", "01:80:c2:00:00:0e")


def lldp_frame(host: Host, name: str, maker: str, model: str, capabilities: int = 0x14) -> bytes:
    """By default of a bridge that also routes."""
    fields = [(1, b"\4" + host.packed_mac), (2, b"\5port1"), (3, b"\0\x78"), (5, name.encode())]
    fields += [(7, capabilities.to_bytes(2) * 2), (127, b"\0\x12\xbb\x09" + maker.encode())]
    fields += [(127, b"\0\x12\xbb\x0a" + model.encode()), (0, b"")]
    body = b"".join((kind << 9 | len(value)).to_bytes(2) + value for kind, value in fields)
    return frames.ethernet(host, _NEAREST_BRIDGE, LLDP_FRAME, body)


def mdns_answer(host: Host, name: str, service: str, model: str, instance: str = "Device") -> bytes:
    attribute = f"model={model}".encode()
    records = [
        (f"{service}.local", 12, dns_name(f"{instance}.{service}.local")),
        (f"{instance}.{service}.local", 16, bytes([len(attribute)]) + attribute),
        (f"{name}.local", 1, host.packed),
    ]
    return struct.pack(">2xH2xH4x", 0x8400, len(records)) + b"".join(
        dns_name(owner) + struct.pack(">HHIH", kind, 1, 120, len(data)) + data
        for owner, kind, data in records
    )


def ssdp_notification(device_type: str, software: str, location: str) -> bytes:
    lines = ["NOTIFY * HTTP/1.1", "HOST: 239.255.255.250:1900", f"NT: {device_type}", "NTS: ssdp:alive"]
    return "\r\n".join([*lines, f"SERVER: {software}", f"LOCATION: {location}", "", ""]).encode()


def sdc_hello(uuid: str, location: str) -> bytes:
    return (
        '<s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope" xmlns:a="http://www.w3.org/2005/08/addressing" '
        'xmlns:d="http://docs.oasis-open.org/ws-dd/ns/discovery/2009/01" '
        'xmlns:m="http://standards.ieee.org/downloads/11073/11073-20702-2016"><s:Body><d:Hello><a:EndpointReference>'
        f"<a:Address>urn:uuid:{uuid}</a:Address></a:EndpointReference><d:Types>m:MedicalDevice</d:Types>"
        f"<d:Scopes>sdc.ctxt.loc:/sdc.ctxt.loc.detail/{location}</d:Scopes></d:Hello></s:Body></s:Envelope>"
    ).encode()


def personal_health_association(agent: bytes, manager: bytes) -> tuple[bytes, bytes]:
    """An IEEE 11073-20601 request from a pulse oximeter, and its acceptance. Each party is an EUI-64."""

    def information(system_type: int, system_id: bytes, configuration: int) -> bytes:
        body = struct.pack(
            ">IHI4xIH8sH8x", 1 << 31, 1 << 15, 1 << 31, system_type, 8, system_id, configuration
        )
        return struct.pack(">HH", 20601, len(body)) + body

    offer, answer = information(1 << 23, agent, 400), information(1 << 31, manager, 0)
    return (
        struct.pack(">HHIHH", 0xE200, len(offer) + 8, 1 << 31, 1, len(offer)) + offer,
        struct.pack(">HH2x", 0xE300, len(answer) + 2) + answer,
    )


def personal_health_report(observations: bytes) -> bytes:
    """An unconfirmed report of measurements in the fixed format."""
    event = struct.pack(">2xIHH", 0xFFFFFFFF, 0x0D1D, len(observations)) + observations
    data = struct.pack(">HHH", 1, 0x0100, len(event)) + event
    return struct.pack(">HHH", 0xE700, len(data) + 2, len(data)) + data


def tls_client_hello(server: str) -> bytes:
    name = struct.pack(">HBH", len(server) + 3, 0, len(server)) + server.encode()
    extensions = struct.pack(">HHBH", 43, 3, 2, 0x0304) + struct.pack(">HH", 0, len(name)) + name
    hello = struct.pack(">H32xxHHBxH", 0x0303, 2, 0x1301, 1, len(extensions)) + extensions
    return struct.pack(">BHHBxH", 22, 0x0301, len(hello) + 4, 1, len(hello)) + hello


def coap_exchange(number: int, path: str, content: bytes) -> tuple[bytes, bytes]:
    """A confirmable POST, and its acknowledgement. Each part of the path is shorter than 269 bytes."""
    options = b""
    for part in path.encode().split(b"/"):
        delta = 0 if options else 11 << 4
        options += bytes([delta | len(part)] if len(part) < 13 else [delta | 13, len(part) - 13]) + part
    return b"\x40\x02" + number.to_bytes(2) + options + b"\xff" + content, b"\x60\x44" + number.to_bytes(2)


def http_message(start: str, headers: dict[str, str], body: str = "") -> bytes:
    fields = headers | {"Content-Length": str(len(body.encode()))}
    return "\r\n".join([start, *(f"{name}: {value}" for name, value in fields.items()), "", body]).encode()
