"""What an output is told: the state of an incident, or that a sensor is alive."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from wardwatch.detectors.finding import Severity
from wardwatch.devices.device import Device
from wardwatch.incidents.incident import Incident
from wardwatch.incidents.json_report import incident_fields

if TYPE_CHECKING:
    from wardwatch.store.sensors import SensorHealth

PRODUCT = "Wardwatch"
TEST_KIND = "test"


@dataclass(frozen=True)
class Host:
    """An address in an incident, and the device that held it."""

    address: str
    name: str | None = None
    mac: str | None = None
    role: str | None = None
    location: str | None = None
    criticality: str | None = None

    @classmethod
    def of(cls, address: str, device: Device | None) -> "Host":
        if device is None:
            return cls(address)
        name = device.asset.name or device.latest("host-name") or device.latest("ae-title")
        return cls(address, name, device.mac, device.role, device.asset.location, device.asset.criticality)


@dataclass(frozen=True)
class Alert:
    incident: Incident
    network: str
    sensor: str
    sources: list[Host]
    targets: list[Host]
    recorded: int  # nanoseconds since 1970
    sequence: int = 0  # of two records about one incident, the higher is the later
    revision: int = 1
    status: str = "open"
    reason: str | None = None
    is_update: bool = False  # this output has been told of the incident before
    is_shortened: bool = False

    @classmethod
    def of(cls, incident: Incident, devices: Mapping[str, Device], **details: Any) -> "Alert":
        """`devices` are by their id."""
        involved = [devices[key] for key in reversed(incident.devices) if key in devices]
        holders = {address: device for device in involved for address in device.addresses}
        sources, targets = (
            [Host.of(address, holders.get(address)) for address in addresses]
            for addresses in (incident.sources, incident.targets)
        )
        return cls(incident, sources=sources, targets=targets, **details)

    @property
    def id(self) -> str:
        return f"{self.incident.id}-{self.sequence}"

    @property
    def severity(self) -> Severity:
        return self.incident.severity

    @property
    def title(self) -> str:
        """The same for all incidents of a class, so that a SIEM can group by it."""
        return f"{PRODUCT} {self.incident.kind}: {self.incident.detector}"

    def fields(self, *names: str) -> dict[str, Any]:
        """Those of the named fields of the incident and its review that have a value."""
        known = incident_fields(self.incident) | vars(self) | {"shortened": self.is_shortened}
        return present({name: known[name] for name in names})

    def shortened(self, characters: int) -> "Alert":
        """Without the evidence, and with fewer hosts and shorter texts."""

        def cut(text: str | None) -> str:
            return text[:characters] + "..." if text and len(text) > characters else text or ""

        def fewer(hosts: list[Host]) -> list[Host]:
            kept = hosts[: 1 + characters // 200]
            return [replace(host, name=cut(host.name), location=cut(host.location)) for host in kept]

        texts: dict[str, Any] = {name: cut(getattr(self.incident, name)) for name in ("summary", "advice")}
        return replace(
            self,
            incident=replace(self.incident, evidence={}, wireshark_filter="", **texts),
            sources=fewer(self.sources),
            targets=fewer(self.targets),
            is_shortened=True,
        )


@dataclass(frozen=True)
class Heartbeat:
    network: str
    sensor: str
    recorded: int
    state: str
    counts: dict[str, int]

    @classmethod
    def of(cls, network: str, health: "SensorHealth", pending: int) -> "Heartbeat":
        counts = {"pending": pending, "packets": health.packets, "drops": health.drops}
        return cls(network, health.name, time.time_ns(), health.state, counts)

    @property
    def id(self) -> str:
        return f"heartbeat-{self.recorded}"

    @property
    def severity(self) -> Severity:
        return Severity.INFO

    @property
    def summary(self) -> str:
        return f"The sensor {self.sensor} is {self.state}."


Record = Alert | Heartbeat


def sample_alert(network: str, sensor: str) -> Alert:
    """Its addresses are those that RFC 5737 sets aside for examples."""
    now = time.time_ns()
    incident = Incident(
        id=f"test{now // 10**6 % 16**8:08x}",
        kind=TEST_KIND,
        subject=TEST_KIND,
        severity=Severity.INFO,
        detector="outputs-test",
        sources=["192.0.2.1"],
        targets=["192.0.2.2"],
        first_seen=now,
        last_seen=now,
        summary="TEST: a sample from `wardwatch outputs test`. No device is involved.",
        evidence={},
        advice="Nothing needs to be done.",
        technique=None,
        wireshark_filter="",
        relations=[],
        magnitude=0,
    )
    return Alert.of(incident, {}, network=network, sensor=sensor, recorded=now)


def present(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Without the fields that say nothing. Zero is a value."""
    return {name: value for name, value in fields.items() if value or type(value) in (int, float)}


def milliseconds(nanoseconds: int) -> int:
    return nanoseconds // 10**6


@cache
def product_version() -> str:
    return version("wardwatch")
