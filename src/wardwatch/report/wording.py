"""Times, amounts and names as pages spell them. Each function is also a filter in templates."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from wardwatch.capture.packets import SECOND
from wardwatch.detectors.phrases import duration
from wardwatch.devices.device import Device
from wardwatch.devices.roles import MASK
from wardwatch.incidents.incident import Incident

_ANOMALIES = {
    "cleartext": "Unencrypted data",
    "new-device": "New device",
    "silent-device": "Silent device",
    "silent-sensor": "Silent sensor",
    "baseline": "Unusual behaviour",
}
_SIDES = {"src": "sent", "dst": "received"}
_FEATURES = {
    "dst_port": "Server's port",
    "rtt": "Round trip",
    "size_min": "Smallest packet",
    "size_max": "Largest packet",
    "size_mean": "Mean size of packets",
    "size_std": "Spread in size of packets",
    "gap_min": "Shortest gap in packets",
    "gap_max": "Longest gap in packets",
    "gap_mean": "Mean gap in packets",
    "active_gap_mean": "Mean gap in bursts",
    "jitter": "Jitter of packets",
}
_SPELLINGS = {"ae": "AE", "coap": "CoAP", "ieee11073": "IEEE 11073", "macs": "MACs", "mdns": "mDNS"}
_CAPITALS = "ack arp dhcp dicom dns fhir fin hl7 http icmp ip lldp mac mqtt ndp pacs psh rst sdc ssdp ssh syn tcp tls udi urg"
_SPELLINGS |= {word: word.upper() for word in _CAPITALS.split()}


def moment(nanoseconds: int, pattern: str = "%Y-%m-%d %H:%M") -> str:
    return datetime.fromtimestamp(nanoseconds // SECOND, UTC).strftime(pattern)


def ago(seconds: int) -> str:
    passed = int(time.time()) - seconds
    return f"{duration(passed * SECOND)} ago" if passed > 1 else "just now"


def percent(share: float) -> str:
    """Never rounded to none or all."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def words(name: str) -> str:
    """A name from the code, such as `ae-title`, as people write it."""
    return " ".join(_SPELLINGS.get(word, word) for word in name.replace("_", " ").replace("-", " ").split())


def heading(name: str) -> str:
    text = words(name)
    return text if text[:4] == "mDNS" else text[:1].upper() + text[1:]


def sentence(message: str) -> str:
    """A message of the command line's. One that starts with a name, such as a file's, keeps its case."""
    first, space, rest = message.removesuffix(".").partition(" ")
    return f"{first.capitalize() if first.isalpha() and first.islower() else first}{space}{rest}."


def some(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def incident_title(incident: Incident) -> str:
    named = _ANOMALIES.get(incident.detector) if incident.kind == "anomaly" else None
    return named or heading(incident.kind)


def device_name(device: Device) -> str:
    names = device.asset.name, device.latest("host-name"), device.latest("ae-title"), *device.addresses
    return next((name for name in names if name and name != MASK), device.id)


def device_mention(device: Device) -> str:
    """Beside a sentence that gives its address, its role tells more than the address again."""
    name = device_name(device)
    name = heading(device.role) if device.role and name in device.addresses else name
    return f"{name} ({device.asset.location})" if device.asset.location else name


def feature_name(column: str) -> str:
    """A column of the flow schema."""
    side, _, rest = column.partition("_")
    if side in _SIDES and rest != "port":
        return f"{_FEATURES.get(rest) or heading(rest)} {_SIDES[side]}"
    return _FEATURES.get(column) or heading(column)


def plain(value: Any) -> str:
    """A value of an incident's evidence or of a flow."""
    if isinstance(value, list):
        return ", ".join(map(str, value))
    if isinstance(value, dict):
        return ", ".join(f"{words(name)} {plain(part)}" for name, part in value.items())
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return "unknown" if value is None else str(value)


def measurements(incident: Incident) -> dict[str, str]:
    """Its evidence, less what pages show in other ways."""
    elsewhere = {"threshold", "other_findings"}
    elsewhere |= {"score", "alarms_from", "signs"} if "alarms_from" in incident.evidence else set()
    return {
        heading(name): f"{value:,}" if type(value) is int and not name.endswith("port") else plain(value)
        for name, value in incident.evidence.items()
        if name not in elsewhere and value != []
    }


def rule(incident: Incident) -> str | None:
    """The threshold that it crossed."""
    threshold = incident.evidence.get("threshold")
    if isinstance(threshold, dict) and threshold.keys() == {"count", "seconds"}:
        return f"{threshold['count']:,} within {duration(int(threshold['seconds'] * SECOND))}"
    return plain(threshold) if threshold else None
