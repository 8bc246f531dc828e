"""Turns any bytes into the packets of one flow, and runs the parsers and the comparing detectors on them.

The first byte picks a carrier. Each packet follows as a byte of options, two of length, and its payload.
"""

from pathlib import Path
from zipfile import ZipFile

import numpy as np

from wardwatch.capture.packets import ACK, ICMP, LLDP, PACKET, SECOND, TCP, UDP, Fate, PacketBatch
from wardwatch.detectors.clinical.comparing import ComparingDetector
from wardwatch.detectors.registry import DETECTORS
from wardwatch.flows.inspector import Inspector
from wardwatch.flows.metering import PLACEMENT
from wardwatch.flows.traffic import Traffic
from wardwatch.settings import Settings
from wardwatch.wire import IPV4_MAPPED

CORPUS = Path(__file__).with_name("corpus.zip")
CARRIERS = [(TCP, port) for port in (4000, 1883, 53, 23)] + [
    (UDP, port) for port in (4000, 53, 67, 5353, 5683)
]
CARRIERS += [(LLDP, 0), (ICMP, 8)]
FROM_SERVER, _AHEAD, _BEHIND, _CUT_SHORT, _LATER, _OTHER_MAC = (1 << bit for bit in range(6))
_MAX_PACKETS = 40
_SETTINGS = Settings()
_COMPARING = [kind for kind in DETECTORS if isinstance(kind, type) and issubclass(kind, ComparingDetector)]


def encode(carrier, turns):
    parts = (bytes([not from_client]) + len(data).to_bytes(2) + data for from_client, data in turns)
    return bytes([CARRIERS.index(carrier)]) + b"".join(parts)


def corpus():
    with ZipFile(CORPUS) as archive:
        return [archive.read(name) for name in archive.namelist()]


def _packets(content):
    protocol, port = CARRIERS[content[0] % len(CARRIERS)]
    packets, placements = np.zeros(_MAX_PACKETS, PACKET), np.zeros(_MAX_PACKETS, PLACEMENT)
    row, at, tick, sent = 0, 1, 1000, [1000, 1000]
    while at + 3 <= len(content) and row < _MAX_PACKETS:
        options, length = content[at], min(int.from_bytes(content[at + 1 : at + 3]), len(content) - at - 3)
        packet, placement, side = packets[row], placements[row], options & FROM_SERVER
        tick += 4 * bool(options & _LATER)
        packet.time, packet.protocol, packet.has_ports, packet.flags = tick * SECOND, protocol, True, ACK
        packet.fate = Fate.NOT_IP if protocol == LLDP else Fate.USED
        packet.src_low, packet.dst_low = (IPV4_MAPPED | 0x0A00000A + 10 * end for end in (side, 1 - side))
        packet.src_mac, packet.dst_mac = 2 + side + (options & _OTHER_MAC), 3 - side
        packet.src_port, packet.dst_port = (port, 50_000) if side else (50_000, port)
        packet.seq = sent[side] + 20 * (bool(options & _AHEAD) - bool(options & _BEHIND))
        packet.payload_start, packet.payload_captured = at + 3, length
        packet.payload_bytes = length + 5 * bool(options & _CUT_SHORT)
        placement.tick, placement.is_reply, placement.opens_flow, placement.two_way = (
            tick,
            side,
            row == 0,
            row > 0,
        )
        sent[side] += length
        row, at = row + 1, at + 3 + length
    return PacketBatch(np.frombuffer(bytearray(content), np.uint8), packets[:row]), placements[:row]


def inspect(content):
    """Raises if a parser reads outside its packet, or breaks the outbox. Returns how many rows it wrote."""
    if not content:
        return 0
    inspector = Inspector(1, 16_384)
    for _ in inspector.add(*_packets(content)):
        inspector.take()
    messages = inspector.take()
    text = messages.text.tobytes().decode("ascii")
    assert text.count("\n") == len(messages.rows)
    assert text.replace("\n", "").isprintable()
    if len(messages.statements):
        for detector in _COMPARING:
            detector(_SETTINGS).pick(Traffic(0, None, messages))
    return len(messages.rows) + len(messages.statements)
