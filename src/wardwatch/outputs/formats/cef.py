"""ArcSight's Common Event Format, version 0."""

from typing import Any

from wardwatch.detectors.finding import Severity
from wardwatch.outputs.records import (
    PRODUCT,
    Alert,
    Heartbeat,
    Host,
    Record,
    milliseconds,
    present,
    product_version,
)
from wardwatch.text import printable

# CEF calls 0 to 3 low, 4 to 6 medium, 7 and 8 high, and 9 and 10 very high.
_SEVERITIES = dict(zip(Severity, (1, 3, 5, 8, 10), strict=True))
_USUAL_LENGTH, _LENGTHS = 1023, {"dvchost": 100}  # at most, in characters
_IN_HEADER = str.maketrans({"\\": r"\\", "|": r"\|"})
_IN_VALUE = str.maketrans({"\\": r"\\", "=": r"\="})


def alert(record: Alert) -> str:
    incident = record.incident
    values = {
        "rt": milliseconds(incident.last_seen),
        "start": milliseconds(incident.first_seen),
        "end": milliseconds(incident.last_seen),
        "cat": incident.kind,
        **_host(record.sources, "src", "c6a2", "Source"),
        **_host(record.targets, "dst", "c6a3", "Destination"),
        **_labelled("cs2", "incident", incident.id),
        **_labelled("cs3", "status", record.status),
        **_labelled("cs4", "technique", incident.technique and incident.technique.id),
        **_labelled("cs5", "sources", ",".join(host.address for host in record.sources)),
        **_labelled("cs6", "targets", ",".join(host.address for host in record.targets)),
        **_labelled("cn1", "sequence", record.sequence),
        **_labelled("cn2", "revision", record.revision),
        **_labelled("flexString1", "advice", incident.advice),
        "reason": record.reason,
        "msg": incident.summary,
    }
    return _line(record, incident.detector, record.title, values)


def heartbeat(record: Heartbeat) -> str:
    values = {"rt": milliseconds(record.recorded), "cat": "heartbeat"} | _labelled(
        "cs3", "state", record.state
    )
    for number, (name, count) in enumerate(record.counts.items(), 1):
        values |= _labelled(f"cn{number}", name, count)
    return _line(record, "heartbeat", f"{PRODUCT} heartbeat", values | {"msg": record.summary})


def _line(record: Record, event_class: str, name: str, values: dict[str, Any]) -> str:
    header = PRODUCT, PRODUCT, product_version(), event_class, name, str(_SEVERITIES[record.severity])
    origin = {"externalId": record.id, "dvchost": record.sensor}
    extension = " ".join(
        f"{key}={_value(str(value), _LENGTHS.get(key, _USUAL_LENGTH))}"
        for key, value in present(origin | _labelled("cs1", "network", record.network) | values).items()
    )
    return "|".join(["CEF:0", *(printable(part).translate(_IN_HEADER) for part in header), extension])


def _value(text: str, length: int) -> str:
    # CEF allows a bar here, but parsers that split at every bar would then misread the header.
    return printable(text).replace("|", r"\x7c")[:length].translate(_IN_VALUE)


def _host(hosts: list[Host], ipv4_key: str, ipv6_key: str, side: str) -> dict[str, Any]:
    if not hosts:
        return {}
    first, letter = hosts[0], ipv4_key[0]
    is_ipv6 = ":" in first.address
    address = (
        _labelled(ipv6_key, f"{side} IPv6 Address", first.address) if is_ipv6 else {ipv4_key: first.address}
    )
    return address | {f"{letter}mac": first.mac, f"{letter}host": first.name}


def _labelled(key: str, label: str, value: Any) -> dict[str, Any]:
    return {} if value in (None, "") else {f"{key}Label": label, key: value}
