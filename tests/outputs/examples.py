"""Records to send, and readers of what was sent."""

import re
from dataclasses import replace

from wardwatch.detectors.finding import Severity, Technique
from wardwatch.devices.device import Asset, Device, Fact
from wardwatch.incidents.incident import Incident
from wardwatch.outputs.destinations.registry import DESTINATIONS
from wardwatch.outputs.records import Alert, Heartbeat
from wardwatch.settings.outputs import Output

START = 1_767_571_200 * 10**9  # 2026-01-05T00:00:00Z
PUMP_MAC = "02:00:00:00:00:14"
FORGERY = 'x\\| src=6.6.6.6 \\\r\nCEF:0|A|B|1|1|forged|10|cat=forged\x00\x1b[2J\u2028\x85\n51 <2>1 - - - - - - {}"}\\'
HEARTBEAT = Heartbeat("main", "sensor-1", START, "silent", {"pending": 0, "packets": 7, "drops": 2})


def incident(number=1, **changes):
    usual = Incident(
        id=f"{number:012x}",
        kind="brute-force",
        subject=f"subject {number}",
        severity=Severity.MEDIUM,
        detector="password-guessing",
        sources=["10.0.0.66"],
        targets=["10.0.0.20"],
        first_seen=START,
        last_seen=START + 1_500_000_000,
        summary="10.0.0.66 tried 40 passwords on 10.0.0.20.",
        evidence={"attempts": 40},
        advice="Ask who uses 10.0.0.66.",
        technique=Technique("T1110.001", "Brute Force: Password Guessing"),
        wireshark_filter="ip.addr == 10.0.0.66",
        relations=[],
        magnitude=40,
        devices=[PUMP_MAC],
    )
    return replace(usual, **changes)


def pump(name="Pump 7"):
    facts = [Fact("address", "10.0.0.20", "arp", START, START), Fact("role", "pump", "hl7", START, START)]
    return Device(PUMP_MAC, START, START, [], facts, asset=Asset(name, name, "high"))


def alert(number=1, name="Pump 7", review=(), **changes):
    details = {"network": "main", "sensor": "sensor-1", "recorded": START + 2 * 10**9, "sequence": 7}
    return Alert.of(incident(number, **changes), {PUMP_MAC: pump(name)}, **details | dict(review))


def send(folder, records, **settings):
    output = Output(**{"format": "cef"} | settings)
    with DESTINATIONS[output.address.scheme](output, folder) as send_one:
        for record in records:
            send_one(record)


def cef_parts(line):
    """The seven header fields and the extension's pairs, by the escaping rules of the CEF standard."""
    *header, extension = re.fullmatch(
        r"((?:[^|\\]|\\[|\\])*)\|" * 7 + r"((?:[^\\]|\\[=\\nr])*)", line
    ).groups()
    pairs = re.findall(r"(\w+)=((?:[^=\\]|\\.)*?)(?: (?=\w+=)|$)", extension)
    assert " ".join(map("=".join, pairs)) == extension
    assert len(dict(pairs)) == len(pairs)
    return header, {key: re.sub(r"\\(.)", r"\1", value) for key, value in pairs}
