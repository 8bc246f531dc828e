"""A scan as one JSON document."""

import json
from collections.abc import Sequence
from typing import Any

from wardwatch.devices.inventory import Device
from wardwatch.flows.summary import Summary
from wardwatch.incidents.incident import Incident
from wardwatch.text import rfc3339


def json_report(summary: Summary, devices: Sequence[Device], incidents: Sequence[Incident]) -> str:
    document = {
        "summary": fields(summary),
        "devices": [fields(device) for device in devices],
        "incidents": [_incident_fields(incident) for incident in incidents],
    }
    return json.dumps(document, indent=2)


def fields(item: Summary | Device | Incident) -> dict[str, Any]:
    times = {name: getattr(item, name) for name in ("first_seen", "last_seen")}
    return vars(item) | {name: None if time is None else rfc3339(time) for name, time in times.items()}


def _incident_fields(incident: Incident) -> dict[str, Any]:
    technique = incident.technique._asdict() if incident.technique else None
    return fields(incident) | {"severity": str(incident.severity), "technique": technique}
