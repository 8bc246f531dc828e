"""The Open Cybersecurity Schema Framework: a Detection Finding."""

from typing import Any

from wardwatch.detectors.finding import Severity, Technique
from wardwatch.outputs.formats.json_line import json_line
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

VERSION = "1.3.0"
_FINDINGS, _DETECTION_FINDING, _BASE_EVENT = 2, 2004, 0
_CREATE, _UPDATE, _CLOSE, _OTHER = (1, "Create"), (2, "Update"), (3, "Close"), 99
_SEVERITIES = dict(zip(Severity, ("Informational", "Low", "Medium", "High", "Critical"), strict=True))
# OCSF's Suppressed is a finding that was reviewed and found benign. Resolved would mean remediated.
_SUPPRESSED = 3, "Suppressed"
_STATUSES = {"open": (1, "New"), "confirmed": (2, "In Progress")}


def alert(record: Alert) -> str:
    incident, status = record.incident, _STATUSES.get(record.status, _SUPPRESSED)
    activity = _CLOSE if status == _SUPPRESSED else _UPDATE if record.is_update else _CREATE
    finding = {
        "uid": incident.id,
        "title": record.title,
        "types": [incident.kind],
        "first_seen_time": milliseconds(incident.first_seen),
        "last_seen_time": milliseconds(incident.last_seen),
        "modified_time": milliseconds(record.recorded),
        "analytic": {"name": incident.detector, "type_id": 2, "type": "Behavioral"},
        "attacks": incident.technique and [_attack(incident.technique)],
    }
    ends = {"src_endpoint": record.sources, "dst_endpoint": record.targets}
    evidence = {name: _endpoint(hosts[0]) for name, hosts in ends.items() if hosts}
    evidence |= present({"data": incident.evidence})
    event = {
        **_common(record, _FINDINGS, _DETECTION_FINDING, activity),
        "class_name": "Detection Finding",
        "time": milliseconds(incident.last_seen),
        "message": incident.summary,
        "status_id": status[0],
        "status": status[1],
        "status_code": record.status,
        "status_detail": record.reason,
        "finding_info": present(finding),
        "evidences": evidence and [evidence],
        "resources": [_resource(host, "source") for host in record.sources]
        + [_resource(host, "target") for host in record.targets],
        "remediation": incident.advice and {"desc": incident.advice},
        "unmapped": record.fields("revision", "wireshark_filter", "shortened"),
    }
    event["metadata"]["sequence"] = record.sequence
    return json_line(present(event))


def heartbeat(record: Heartbeat) -> str:
    """A Base Event, so that nothing counts it among the findings."""
    return json_line(
        {
            **_common(record, _BASE_EVENT, _BASE_EVENT, (_OTHER, "Heartbeat")),
            "class_name": "Base Event",
            "time": milliseconds(record.recorded),
            "message": record.summary,
            "status_code": record.state,
            "unmapped": record.counts,
        }
    )


def _common(record: Record, category: int, event_class: int, activity: tuple[int, str]) -> dict[str, Any]:
    return {
        "category_uid": category,
        "class_uid": event_class,
        "activity_id": activity[0],
        "activity_name": activity[1],
        "type_uid": event_class * 100 + activity[0],
        "severity_id": record.severity + 1,
        "severity": _SEVERITIES[record.severity],
        "metadata": {
            "version": VERSION,
            "uid": record.id,
            "product": {"name": PRODUCT, "vendor_name": PRODUCT, "version": product_version()},
            "log_provider": record.sensor,
            "tenant_uid": record.network,
        },
    }


def _attack(technique: Technique) -> dict[str, Any]:
    parent, is_sub_technique, _ = technique.id.partition(".")
    name, _, sub_name = technique.name.partition(": ")
    if not is_sub_technique:
        return {"technique": {"uid": parent, "name": technique.name}}
    return {
        "technique": {"uid": parent, "name": name},
        "sub_technique": {"uid": technique.id, "name": sub_name or name},
    }


def _endpoint(host: Host) -> dict[str, Any]:
    return present({"ip": host.address, "mac": host.mac, "name": host.name})


def _resource(host: Host, part: str) -> dict[str, Any]:
    return present(
        {
            "uid": host.address,
            "name": host.name,
            "type": host.role,
            "labels": [part],
            "criticality": host.criticality,
            "data": present({"mac": host.mac, "location": host.location}),
        }
    )
