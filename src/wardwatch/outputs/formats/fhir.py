"""HL7 FHIR R4: an AuditEvent of DICOM's type Security Alert."""

from typing import Any

from wardwatch.incidents.incident import ALARM
from wardwatch.outputs.formats.json_line import json_line
from wardwatch.outputs.records import PRODUCT, Alert, Heartbeat, Host, Record, present
from wardwatch.text import printable, rfc3339

_DICOM, _KINDS = "http://dicom.nema.org/resources/ontology/DCM", "urn:wardwatch:kind"
_SECURITY_ALERT = {"system": _DICOM, "code": "110113", "display": "Security Alert"}
_APPLICATION_ACTIVITY = {"system": _DICOM, "code": "110100", "display": "Application Activity"}
_SOURCE, _DESTINATION = "110153", "110152"
_SYSTEM_OBJECT = {"system": "http://terminology.hl7.org/CodeSystem/audit-entity-type", "code": "2"}
_EXECUTE, _IP_ADDRESS = "E", "2"
# DICOM PS3.15 A.5.3.11: the outcomes between these two would say that the attack was mitigated.
_INFORMATIVE, _MAY_BE_COMPROMISED = "0", "12"
_DETAILS = (
    *("sequence", "revision", "status", "reason", "severity", "detector", "advice", "wireshark_filter"),
    "shortened",
)


def alert(record: Alert) -> str:
    incident = record.incident
    details = record.fields(*_DETAILS) | {
        "technique": incident.technique and incident.technique.id,
        "evidence": incident.evidence and json_line(incident.evidence),
    }
    agents = [_agent(host, _SOURCE) for host in record.sources]
    agents += [_agent(host, _DESTINATION) for host in record.targets]
    event = _event(record, _SECURITY_ALERT, incident.kind, incident.summary, agents)
    return json_line(
        event
        | {
            "period": {"start": rfc3339(incident.first_seen), "end": rfc3339(incident.last_seen)},
            "entity": [_entity(record, details) | {"what": {"identifier": {"value": incident.id}}}],
        }
    )


def heartbeat(record: Heartbeat) -> str:
    event = _event(record, _APPLICATION_ACTIVITY, "heartbeat", record.summary, [])
    return json_line(event | {"entity": [_entity(record, {"state": record.state} | record.counts)]})


def _event(
    record: Record, event_type: dict[str, str], kind: str, summary: str, agents: list[dict[str, Any]]
) -> dict[str, Any]:
    reporter = {"name": PRODUCT, "requestor": False}
    return {
        "resourceType": "AuditEvent",
        "id": record.id,
        "type": event_type,
        "subtype": [{"system": _KINDS, "code": kind}],
        "action": _EXECUTE,
        "recorded": rfc3339(record.recorded),
        "outcome": _MAY_BE_COMPROMISED if record.severity >= ALARM else _INFORMATIVE,
        "outcomeDesc": _string(summary),
        "agent": [reporter, *agents],
        "source": {"site": _string(record.network), "observer": {"display": _string(record.sensor)}},
    }


def _agent(host: Host, role: str) -> dict[str, Any]:
    named = present({"altId": host.mac, "name": host.name and _string(host.name)})
    place = {"location": {"display": _string(host.location)}} if host.location else {}
    network = {"address": host.address, "type": _IP_ADDRESS}
    coded = {"coding": [{"system": _DICOM, "code": role}]}
    return {"type": coded, **named, "requestor": False, **place, "network": network}


def _entity(record: Record, details: dict[str, Any]) -> dict[str, Any]:
    # The id is repeated here, since a server gives each resource that it is sent an id of its own.
    details = present({"record_id": record.id} | details)
    listed = [{"type": name, "valueString": _string(str(value))} for name, value in details.items()]
    return {"type": _SYSTEM_OBJECT, "detail": listed}


def _string(text: str) -> str:
    """A FHIR string has no control characters, and is never blank."""
    return printable(text).strip() or "-"
