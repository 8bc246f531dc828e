"""What the API answers with. Incidents and devices have the fields that `scan --format json` gives them."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from wardwatch.capture.packets import SECOND
from wardwatch.console.routes.inputs import Criticality, SeverityName, Status
from wardwatch.console.uploads import State
from wardwatch.text import rfc3339

Time = Annotated[str, Field(json_schema_extra={"format": "date-time"})]
Seconds = Annotated[Time, BeforeValidator(lambda time: rfc3339(time * SECOND) if type(time) is int else time)]


class Document(BaseModel):
    model_config = ConfigDict(from_attributes=True, json_schema_serialization_defaults_required=True)


class Refusal(Document):
    """Comes with any status from 400 up but 422."""

    detail: str


class Technique(Document):
    """Of MITRE ATT&CK."""

    id: str
    name: str


class ScannedIncident(Document):
    id: str
    kind: str
    subject: str = Field(description="What it is about. Findings of one kind and subject are one incident.")
    severity: SeverityName = Field(description="From medium up it is an alarm.")
    detector: str
    sources: list[str] = Field(description="Addresses, the most active first; at most 20.")
    targets: list[str]
    devices: list[str] = Field(description="The ids of those among its sources and targets.")
    first_seen: Time
    last_seen: Time
    summary: str
    evidence: dict[str, Any] = Field(description="The detector's own numbers.")
    advice: str
    technique: Technique | None
    wireshark_filter: str


class Incident(ScannedIncident):
    """As the site keeps it."""

    revision: int
    status: Status
    reason: str | None = Field(description="Why it is dismissed.")
    suppression: int | None = Field(description="The number of the decision that hides it.")
    ongoing: bool
    sensors: list[str]
    changed: int = Field(description="The number of its latest change.")


class Incidents(Document):
    total: int
    incidents: list[Incident]


class Changes(Document):
    latest: int = Field(description="Pass this as `after` next time.")
    incidents: list[Incident]


class Scope(Document):
    kind: str | None
    detector: str | None
    sources: list[str]
    targets: list[str]
    subject: str | None


class Decision(Document):
    """A verdict, a suppression or a comment."""

    number: int
    action: Literal["confirm", "dismiss", "suppress", "comment"]
    incident: str | None
    scope: Scope | None
    reason: str | None
    note: str | None = Field(description="A verdict's note, or a comment's text.")
    author: str
    made: Seconds
    expires: Seconds | None
    undone: Seconds | None
    undone_by: str | None


class SuppressionInForce(Decision):
    hides: int = Field(description="How many incidents.")


class IncidentInFull(Incident):
    decisions: list[Decision]
    flows: list[dict[str, Any]] = Field(description="A sample, with the columns of `wardwatch flows`.")


class Fact(Document):
    name: str
    value: str
    source: str = Field(description="The protocol or table that told it.")
    first_seen: Time
    last_seen: Time


class Peer(Document):
    address: str
    name: str | None = Field(description="Its registered domain, if the device looked it up.")
    service: str
    outgoing: bool = Field(description="The device is the client.")
    first_seen: Time
    last_seen: Time


class Device(Document):
    id: str = Field(description="Its MAC, or its address if no MAC has been seen.")
    mac: str | None
    addresses: list[str]
    name: str | None
    location: str | None
    criticality: Criticality | None
    role: str | None
    maker: str | None
    model: str | None
    names: list[str] = Field(description="Its host names.")
    udi: str | None
    ae_titles: list[str]
    protocols: list[str]
    cleartext: list[str] = Field(description="What it sends unencrypted.")
    first_seen: Time
    last_seen: Time


class Devices(Document):
    total: int
    devices: list[Device]


class DeviceInFull(Device):
    facts: list[Fact]
    peers: list[Peer] = []


class ScannedDevice(DeviceInFull):
    """It lacks `peers` if it has none."""

    model_config = ConfigDict(json_schema_serialization_defaults_required=False)


class Hour(Document):
    start: Seconds
    sent: int | None = Field(description="Bytes.")
    received: int | None
    packets: int | None
    flows: int | None


class Link(Document):
    client: str
    server: str
    service: str
    pairs: int = Field(description="Of hosts.")


class Map(Document):
    """Who talks to whom, by role."""

    devices: dict[str, int] = Field(description="How many have each role.")
    links: list[Link]


class Sensor(Document):
    name: str
    source: str
    state: str = Field(description="As it last reported: learning, watching, silent or stopped.")
    is_overdue: bool = Field(description="It has stopped reporting.")
    started: Seconds
    reported: Seconds
    last_traffic: Seconds | None
    packets: int
    packets_per_second: float
    drops: int
    evicted: dict[str, int]
    warnings: list[str]


class Output(Document):
    name: str
    pending: int = Field(description="Records that wait for it.")
    delivered: int
    last_delivered: Time | None
    problem: str | None = Field(description="Why records wait.")


class Member(Document):
    name: str
    vote: str
    weight: float


class ModelVersion(Document):
    made: Seconds
    cause: Literal["learned", "verdicts"]
    method: str | None
    members: list[Member]


class ModelDay(Document):
    start: Seconds
    device_days: float
    unusual_share: float = Field(description="Of active hours, those that differ from the baseline.")
    usual_share: float = Field(description="The same while it was learned.")
    alarms: int = Field(description="Of the baseline and the model, which are what the budget governs.")
    false_alarms: int


class Model(Document):
    false_alarms_per_device_day: float = Field(description="The budget.")
    versions: list[ModelVersion]
    days: list[ModelDay]


class UploadStatus(Document):
    id: str
    name: str
    keep: bool
    state: State
    bytes_read: int
    total_bytes: int | None
    packets: int
    error: str | None


class Summary(Document):
    """What was in the input, and what became of each packet or row."""

    packets: int
    bytes: int
    flows: int
    first_seen: Time | None
    last_seen: Time | None
    skipped: dict[str, int] = Field(description="Packets that are in no flow, by reason.")
    shares: dict[str, float] = Field(description="Of all packets: one_way, duplicated and truncated.")
    evicted: dict[str, int] = Field(description="Entries dropped from full tables, by table.")
    hidden: dict[str, int] = Field(description="Incidents that decisions keep out of sight.")
    warnings: list[str]
    damage: list[str] = Field(description="Why the input could not be read to its end.")
    rows: int = Field(description="Of logs.")
    lacking: list[str] = Field(description="What a capture would have shown, and the logs do not.")
    not_run: dict[str, str] = Field(description="The detectors that need it, each with the reason.")


class ScanResult(Document):
    summary: Summary
    devices: list[ScannedDevice]
    incidents: list[ScannedIncident]
