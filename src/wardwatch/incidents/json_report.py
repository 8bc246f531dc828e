"""A scan as one JSON document."""

import json
from collections.abc import Sequence
from typing import Any

from wardwatch.devices.device import Device
from wardwatch.devices.listing import device_fields
from wardwatch.flows.summary import Summary
from wardwatch.incidents.incident import Incident
from wardwatch.text import with_times


def json_report(summary: Summary, devices: Sequence[Device], incidents: Sequence[Incident]) -> str:
    document = {
        "summary": with_times(vars(summary)),
        "devices": [device_fields(device) for device in devices],
        "incidents": [incident_fields(incident) for incident in incidents],
    }
    return json.dumps(document, indent=2)


def incident_fields(incident: Incident) -> dict[str, Any]:
    fields = {name: value for name, value in vars(incident).items() if name not in ("relations", "magnitude")}
    technique = incident.technique._asdict() if incident.technique else None
    return with_times(fields) | {"severity": str(incident.severity), "technique": technique}
