"""Suppressions: rules that keep a class of incidents out of sight until they expire."""

import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from ipaddress import ip_address, ip_network

from wardwatch.detectors.finding import KINDS, MAX_LISTED
from wardwatch.errors import InputError
from wardwatch.incidents.incident import Incident
from wardwatch.store.decisions import SUPPRESS, Decision


@dataclass(frozen=True)
class Scope:
    """An incident is in scope if it meets every part that is given, with all its sources and all its targets."""

    kind: str | None = None
    detector: str | None = None
    sources: tuple[str, ...] = ()  # addresses or networks
    targets: tuple[str, ...] = ()
    subject: str | None = None

    @classmethod
    def of(cls, incident: Incident) -> "Scope":
        """The same again: about the same subject, and with no other hosts unless it had more than it lists."""
        sources, targets = (
            tuple(hosts) * (len(hosts) < MAX_LISTED) for hosts in (incident.sources, incident.targets)
        )
        return cls(incident.kind, None, sources, targets, incident.subject)

    def __post_init__(self) -> None:
        if not any(asdict(self).values()):
            raise InputError(
                "a suppression needs a scope: an incident, a kind, a detector, a source or a target"
            )
        if self.kind not in (None, *KINDS):
            raise InputError(f"there is no kind '{self.kind}'; the kinds are {', '.join(KINDS)}")
        for text in (*self.sources, *self.targets):
            try:
                ip_network(text, strict=False)
            except ValueError:
                raise InputError(f"'{text}' is not an IP address or network") from None

    def __str__(self) -> str:
        parts = {
            name: value if isinstance(value, str) else " ".join(value)
            for name, value in asdict(self).items()
            if value
        }
        return ", ".join(f"{name} {value}" for name, value in parts.items())

    def holds(self, incident: Incident) -> bool:
        detectors = {
            incident.detector,
            *(other["detector"] for other in incident.evidence.get("other_findings", [])),
        }
        return (
            self.kind in (None, incident.kind)
            and self.subject in (None, incident.subject)
            and (self.detector is None or detectors == {self.detector})
            and _all_within(incident.sources, self.sources)
            and _all_within(incident.targets, self.targets)
        )


def scopes_in_force(decisions: Iterable[Decision]) -> dict[int, Scope]:
    """By the number of their decision."""
    return {
        one.number: Scope(**one.scope)
        for one in decisions
        if one.action == SUPPRESS and one.scope and one.undone is None and (one.expires or 0) > time.time()
    }


def _all_within(addresses: list[str], networks: tuple[str, ...]) -> bool:
    allowed = [ip_network(network, strict=False) for network in networks]
    inside = (any(ip_address(address) in network for network in allowed) for address in addresses)
    return not networks or (bool(addresses) and all(inside))
