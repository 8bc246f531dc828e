"""What a detector reports, and what it must offer the pipeline."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple, Protocol

from wardwatch.flows.traffic import Traffic

KINDS = (
    "scan",
    "flood",
    "spoofing",
    "brute-force",
    "tunnel",
    "beacon",
    "exfiltration",
    "stepping-stone",
    "tampering",
    "anomaly",
)
MAX_LISTED = 20  # addresses or ports in one list


class Severity(IntEnum):
    INFO = 0
    LOW = 1
    MEDIUM = 2
    HIGH = 3
    CRITICAL = 4

    def __str__(self) -> str:
        return self.name.lower()


class Technique(NamedTuple):
    """A technique of MITRE ATT&CK."""

    id: str
    name: str


@dataclass(frozen=True)
class Finding:
    kind: str
    subject: str  # findings of one kind about one subject make one incident
    detector: str
    severity: Severity
    noticed: int  # the tick at which the evidence sufficed
    first: int  # nanoseconds since 1970
    last: int
    sources: list[str]
    targets: list[str]
    summary: str
    evidence: dict[str, Any]
    advice: str
    technique: Technique | None
    packet_filter: str
    relations: tuple[str, ...] = ()  # the behaviour that a verdict of false alarm on it would excuse
    magnitude: int = 0  # how much of that behaviour, in the detector's own unit


class Detector(Protocol):
    @property
    def name(self) -> str: ...

    def advance(self, traffic: Traffic) -> None:
        """Take in the next run of ticks."""

    def findings(self) -> list[Finding]:
        """Everything found so far, each finding as it now stands."""

    def forget(self, before: int) -> None:
        """Drop the findings that ended before this time, in nanoseconds. A live sensor has stored them by then."""

    @property
    def evicted(self) -> int:
        """How many entries were dropped to keep memory bounded."""
