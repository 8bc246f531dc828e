"""An incident: all the findings of one kind about one subject."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Any

from wardwatch.detectors.finding import MAX_LISTED, Finding, Severity, Technique

ALARM = Severity.MEDIUM


@dataclass(frozen=True)
class Incident:
    id: str
    kind: str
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

    @property
    def is_alarm(self) -> bool:
        return self.severity >= ALARM


def group_findings(findings: Iterable[Finding]) -> list[Incident]:
    """The gravest first. Among the findings of one incident, the first of the gravest speaks for it."""
    groups: dict[tuple[str, str], list[Finding]] = {}
    for finding in findings:
        groups.setdefault((finding.kind, finding.subject), []).append(finding)
    return sorted(map(_incident, groups.values()), key=lambda one: (-one.severity, one.first_seen, one.id))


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
    )


def _merged(lists: Iterable[list[str]]) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(lists)))[:MAX_LISTED]
