"""A device, and what is known about it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import TypeVar

MAX_ADDRESSES, MAX_VALUES_PER_FACT, MAX_PEERS = 32, 12, 200
CRITICALITIES = ("low", "medium", "high", "critical")

# Where several sources disagree, the most specific role stands.
ROLES = (
    "pacs",
    "interface-engine",
    "broker",
    "pump",
    "ventilator",
    "monitor",
    "modality",
    "medical-device",
    "network-equipment",
    "printer",
    "workstation",
    "personal",
)


@dataclass(frozen=True)
class Fact:
    name: str  # address, maker, host-name, model, udi, ae-title, role, cleartext, …
    value: str
    source: str  # the protocol or table that told it
    first_seen: int  # nanoseconds since 1970
    last_seen: int

    @property
    def key(self) -> tuple[object, ...]:
        return self.name, self.value, self.source


@dataclass(frozen=True)
class Peer:
    address: str
    name: str | None  # its registered domain, if the device looked it up
    service: str
    outgoing: bool  # the device is the client
    first_seen: int
    last_seen: int

    @property
    def key(self) -> tuple[object, ...]:
        return self.address, self.service, self.outgoing


@dataclass(frozen=True)
class Asset:
    """What the hospital's own list says."""

    name: str | None = None
    location: str | None = None
    criticality: str | None = None


@dataclass(frozen=True)
class Device:
    mac: str | None  # none for a host that is only seen through a router
    first_seen: int
    last_seen: int
    protocols: list[str]
    facts: list[Fact]
    peers: list[Peer] = field(default_factory=list)
    asset: Asset = Asset()

    @property
    def id(self) -> str:
        return self.mac or self.addresses[0]

    @property
    def addresses(self) -> list[str]:
        """The latest first, and IPv4 before IPv6."""
        return sorted(self.values("address"), key=lambda address: ":" in address)

    @property
    def maker(self) -> str | None:
        """The holder of the MAC's prefix, or else what the device says."""
        registered = (
            fact.value for fact in self.facts if (fact.name, fact.source) == ("maker", "mac-prefix")
        )
        return next(registered, self.latest("maker"))

    @property
    def role(self) -> str | None:
        roles = self.values("role")
        return next((role for role in ROLES if role in roles), None)

    @property
    def label(self) -> str:
        """What to call it in a sentence."""
        name = self.asset.name or self.latest("host-name") or self.latest("ae-title")
        place = next(iter(self.addresses), self.id)
        return f"{name} ({place})" if name else place

    def values(self, name: str) -> list[str]:
        """The latest first."""
        facts = sorted(
            (fact for fact in self.facts if fact.name == name), key=lambda f: (-f.last_seen, f.value)
        )
        return list(dict.fromkeys(fact.value for fact in facts))

    def latest(self, name: str) -> str | None:
        return next(iter(self.values(name)), None)

    def merged(self, other: "Device") -> "Device":
        """Both sightings of one device. Merging the same sighting again changes nothing."""
        return replace(
            self,
            first_seen=min(self.first_seen, other.first_seen),
            last_seen=max(self.last_seen, other.last_seen),
            protocols=sorted({*self.protocols, *other.protocols}),
            facts=capped_facts([*self.facts, *other.facts]),
            peers=_latest_first([*self.peers, *other.peers])[:MAX_PEERS],
        )


Dated = TypeVar("Dated", Fact, Peer)


def capped_facts(facts: Iterable[Fact]) -> list[Fact]:
    by_name: dict[str, list[Fact]] = {}
    for fact in _latest_first(facts):
        by_name.setdefault(fact.name, []).append(fact)
    caps = {name: MAX_ADDRESSES if name == "address" else MAX_VALUES_PER_FACT for name in by_name}
    return [fact for name in sorted(by_name) for fact in by_name[name][: caps[name]]]


def _latest_first(items: Iterable[Dated]) -> list[Dated]:
    merged: dict[tuple[object, ...], Dated] = {}
    for item in items:
        known = merged.setdefault(item.key, item)
        if known is not item:
            first, last = min(known.first_seen, item.first_seen), max(known.last_seen, item.last_seen)
            merged[item.key] = replace(known, first_seen=first, last_seen=last)
    return sorted(merged.values(), key=lambda item: (-item.last_seen, item.key))
