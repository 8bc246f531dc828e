"""Suricata's EVE JSON: an `alert` event, with the rest of the incident under `wardwatch`."""

import zlib

from wardwatch.detectors.finding import Severity
from wardwatch.outputs.formats.json_line import json_line
from wardwatch.outputs.records import Alert, Heartbeat, present
from wardwatch.text import rfc3339

_PRIORITY = dict(zip(Severity, (4, 3, 2, 1, 1), strict=True))
_FIRST_SIGNATURE_ID = 1_900_000_000  # far from those of the public rule sets, and within 31 bits
_DETAILS = (
    *("network", "sequence", "revision", "status", "reason", "kind", "severity", "detector", "first_seen"),
    *("last_seen", "summary", "advice", "wireshark_filter", "shortened"),
)


def alert(record: Alert) -> str:
    incident = record.incident
    signature = {
        "action": "allowed",  # nothing is ever blocked
        "gid": 1,
        "signature_id": _FIRST_SIGNATURE_ID + zlib.crc32(record.title.encode()) % 10**8,
        "rev": 1,
        "signature": record.title,
        "category": incident.kind,
        "severity": _PRIORITY[incident.severity],
        "metadata": incident.technique and {"mitre_technique_id": [incident.technique.id]},
    }
    details = {
        "record_id": record.id,
        "incident_id": incident.id,
        **record.fields(*_DETAILS),
        "sources": [present(vars(host)) for host in record.sources],
        "targets": [present(vars(host)) for host in record.targets],
        # As text, since an index would make a field of each key, and refuse a key that changes its type.
        "evidence": incident.evidence and json_line(incident.evidence),
    }
    event = {
        "timestamp": _timestamp(incident.last_seen),
        "event_type": "alert",
        "src_ip": next(iter(incident.sources), None),
        "dest_ip": next(iter(incident.targets), None),
        "host": record.sensor,
        "alert": present(signature),
        "wardwatch": present(details),
    }
    return json_line(present(event))


def heartbeat(record: Heartbeat) -> str:
    return json_line(
        {
            "timestamp": _timestamp(record.recorded),
            "event_type": "heartbeat",
            "host": record.sensor,
            "wardwatch": {"record_id": record.id, "network": record.network, "state": record.state}
            | record.counts,
        }
    )


def _timestamp(nanoseconds: int) -> str:
    return rfc3339(nanoseconds).replace("Z", "+0000")
