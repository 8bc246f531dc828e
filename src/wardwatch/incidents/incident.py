"""An incident: all the findings of one kind about one subject."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

from wardwatch.detectors.finding import MAX_LISTED, Finding, Severity, Technique
from wardwatch.devices.device import Device, Fact

ALARM = Severity.MEDIUM
HEADROOM = 3  # a verdict on so much of something holds for up to this many times as much


@dataclass(frozen=True)
class Incident:
    id: str
    kind: str
    subject: str
    severity: Severity
    detector: str
    sources: list[str]
    targets: list[str]
    first_seen: int  # nanoseconds since 1970
    last_seen: int
    summary: str
    evidence: dict[str, Any]
    advice: str
    technique: Technique | None
    wireshark_filter: str
    relations: list[str]
    magnitude: int
    devices: list[str] = field(default_factory=list)  # the ids of those among its sources and targets

    @property
    def is_alarm(self) -> bool:
        return self.severity >= ALARM

    @property
    def lies_between_targets(self) -> bool:
        """Whether its traffic also runs from one target to another."""
        return self.kind in ("spoofing", "stepping-stone")

    def covers(self, other: "Incident") -> bool:
        """Whether another incident shows nothing that this one does not: no other host or service, and not far more."""
        return (
            (self.kind, self.subject) == (other.kind, other.subject)
            and {*other.sources, *other.targets} <= {*self.sources, *self.targets}
            and set(other.relations) <= set(self.relations)
            and other.severity <= self.severity
            and other.magnitude <= HEADROOM * self.magnitude
        )


def group_findings(findings: Iterable[Finding], devices: Iterable[Device] = ()) -> list[Incident]:
    """Among the findings of one incident, the first of the gravest speaks for it."""
    groups: dict[tuple[str, str], list[Finding]] = {}
    for finding in findings:
        groups.setdefault((finding.kind, finding.subject), []).append(finding)
    holders: dict[str, list[tuple[Fact, Device]]] = {}
    for device in devices:
        for fact in device.facts:
            if fact.name == "address":
                holders.setdefault(fact.value, []).append((fact, device))
    return gravest_first(_with_devices(_incident(group), holders) for group in groups.values())


def gravest_first(incidents: Iterable[Incident]) -> list[Incident]:
    return sorted(incidents, key=lambda one: (-one.severity, one.first_seen, one.id))


def _with_devices(incident: Incident, holders: dict[str, list[tuple[Fact, Device]]]) -> Incident:
    """Names the devices that held its addresses at the time. A critical one makes an alarm one step graver."""

    def distance(holder: tuple[Fact, Device]) -> int:
        return max(holder[0].first_seen - incident.last_seen, incident.first_seen - holder[0].last_seen, 0)

    addresses = [address for address in incident.sources + incident.targets if address in holders]
    devices = {
        device.id: device for _, device in (min(holders[address], key=distance) for address in addresses)
    }
    critical = [
        device.label for device in devices.values() if device.asset.criticality in ("high", "critical")
    ]
    if critical and incident.is_alarm:
        severity = Severity(min(incident.severity + 1, Severity.CRITICAL))
        incident = replace(
            incident, severity=severity, evidence=incident.evidence | {"critical_devices": critical}
        )
    return replace(incident, devices=list(devices))


def _incident(findings: list[Finding]) -> Incident:
    findings = sorted(findings, key=lambda finding: -finding.severity)
    lead = findings[0]
    retold = {
        finding.summary: finding for finding in findings[:MAX_LISTED] if finding.summary != lead.summary
    }
    others = [{"detector": f.detector, "summary": f.summary, **f.evidence} for f in retold.values()]
    opened = min(finding.noticed for finding in findings)
    filters = list(dict.fromkeys(finding.packet_filter for finding in findings[:MAX_LISTED]))
    return Incident(
        id=hashlib.sha256(f"{lead.kind} {lead.subject} {opened}".encode()).hexdigest()[:12],
        kind=lead.kind,
        subject=lead.subject,
        severity=lead.severity,
        detector=lead.detector,
        sources=_merged(finding.sources for finding in findings),
        targets=_merged(finding.targets for finding in findings),
        first_seen=min(finding.first for finding in findings),
        last_seen=max(finding.last for finding in findings),
        summary=lead.summary,
        evidence=lead.evidence | ({"other_findings": others} if others else {}),
        advice=lead.advice,
        technique=next((finding.technique for finding in findings if finding.technique), None),
        wireshark_filter=filters[0] if len(filters) == 1 else " || ".join(f"({test})" for test in filters),
        magnitude=max(finding.magnitude for finding in findings),
        relations=sorted({relation for finding in findings for relation in finding.relations}),
    )


def _merged(lists: Iterable[list[str]]) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(lists)))[:MAX_LISTED]
