"""Suppressions: rules that keep a class of incidents out of sight until they expire."""

from dataclasses import asdict, dataclass
from functools import lru_cache
from ipaddress import ip_address, ip_network

from wardwatch.detectors.finding import KINDS, MAX_LISTED
from wardwatch.errors import InputError
from wardwatch.incidents.incident import Incident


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
        return (
            self.kind in (None, incident.kind)
            and self.subject in (None, incident.subject)
            and (self.detector is None or detectors_of(incident) == {self.detector})
            and _all_within(incident.sources, self.sources)
            and _all_within(incident.targets, self.targets)
        )


def detectors_of(incident: Incident) -> set[str]:
    return {incident.detector, *(other["detector"] for other in incident.evidence.get("other_findings", []))}


def _all_within(addresses: list[str], networks: tuple[str, ...]) -> bool:
    inside = (any(_is_within(address, network) for network in networks) for address in addresses)
    return not networks or (bool(addresses) and all(inside))


@lru_cache(1 << 16)
def _is_within(address: str, network: str) -> bool:
    return ip_address(address) in ip_network(network, strict=False)
