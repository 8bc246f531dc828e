"""What is known of a connection that leads on to another host, and how that is put into words."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from wardwatch.addresses import Network, address_range, address_text
from wardwatch.detectors.echo_levels import Chain
from wardwatch.detectors.finding import Finding, Severity, Technique
from wardwatch.detectors.phrases import CHECK_WITH_STAFF, address_filter, all_of
from wardwatch.detectors.relayed_keys import Relay
from wardwatch.detectors.typing_session import Ends
from wardwatch.kernels import Table
from wardwatch.protocols.keystrokes import MILLISECOND
from wardwatch.settings import KnownHost
from wardwatch.settings.thresholds import ChainThreshold

DETECTOR = "stepping-stone"
MAX_ONWARD_HOSTS = 100
_LATEST_KEYSTROKES = 5
_TECHNIQUE = Technique("T1021", "Remote Services")
_ADVICE = (
    "Look in the middle host's log for who was logged in, and ask them where they went on to and why. If this is "
    f"the approved way in, list the host under jump_hosts; if not, change that account's keys. {CHECK_WITH_STAFF}"
)
_EXPECTED_ADVICE = "Nothing, if the jump host's own log shows a person who may use it."


@dataclass
class Stone:
    ends: Ends
    noticed: int
    chain: Chain | None = None
    relays: dict[int, Relay] = field(default_factory=dict)  # by the host that the keys went on to

    @property
    def hops(self) -> int:
        return self.chain.hops if self.chain else 2

    @property
    def last(self) -> int:
        return max(sign.last for sign in (self.chain, *self.relays.values()) if sign)

    def note_chain(self, chain: Chain) -> None:
        known = self.chain or chain
        longest = max(chain, known, key=lambda one: (one.hops, one.keystrokes))
        self.chain = longest._replace(first=known.first, last=max(known.last, chain.last))

    def note_typing(self, keystrokes: Table) -> None:
        """A chain goes on for as long as its echoes stay late, even once its login is forgotten."""
        latest = keystrokes[-_LATEST_KEYSTROKES:]
        if self.chain and latest["echo"].min() > sum(self.chain.levels[:2]) / 2:
            self.chain = self.chain._replace(last=int(latest["time"][-1]))

    def note_relay(self, relay: Relay) -> None:
        known = self.relays.get(relay.onward.dst, relay)
        if known is not relay or len(self.relays) < MAX_ONWARD_HOSTS:
            self.relays[relay.onward.dst] = relay._replace(first=known.first)

    def findings(self, threshold: ChainThreshold, jump_hosts: Sequence[KnownHost]) -> Iterator[Finding]:
        """One for each host that the keys were seen to go on to, or else one from the echo times alone."""
        signs: list[Relay | Chain | None] = [*self.relays.values()]
        for sign in filter(None, signs or [self.chain]):
            relay = sign if isinstance(sign, Relay) else None
            connections = [self.ends, relay.onward] if relay else [self.ends]
            subject, summary = address_text(self.ends.dst), self._sentence(relay)
            known = next((host for host in jump_hosts if self._is_expected_of(host, relay)), None)
            yield Finding(
                kind="stepping-stone",
                subject=f"{subject} as {known.name}" if known else subject,
                detector=DETECTOR,
                severity=Severity.INFO if known else Severity.MEDIUM,
                noticed=self.noticed,
                first=sign.first,
                last=sign.last,
                sources=[address_text(self.ends.src)],
                targets=[address_text(ends.dst) for ends in connections],
                summary=f"{summary}, as expected of {known.name}." if known else f"{summary}.",
                evidence=self._evidence(relay)
                | {"threshold": threshold.model_dump(exclude={"outlier_fence"})},
                advice=_EXPECTED_ADVICE if known else _ADVICE,
                technique=_TECHNIQUE,
                packet_filter=" || ".join(f"({_connection_filter(ends)})" for ends in connections),
                relations=(f"{DETECTOR} {self.hops} hops",),
            )

    def _is_expected_of(self, host: KnownHost, relay: Relay | None) -> bool:
        """Where the next connection is not seen, a jump host accounts for one more hop, and no further."""
        in_scope = _is_within(relay.onward.dst, host.scope) if relay else self.hops == 2
        return in_scope and _is_within(self.ends.dst, host.addresses)

    def _sentence(self, relay: Relay | None) -> str:
        start = f"{address_text(self.ends.src)} typed through {address_text(self.ends.dst)}"
        if relay:
            return (
                f"{start} to {address_text(relay.onward.dst)}: "
                f"{relay.keystrokes:,} keystrokes went in and came out again in step"
            )
        assert self.chain
        further = "another host" if self.hops == 2 else f"a host at least {self.hops - 1} hops beyond it"
        added = (self.chain.levels[-1] - self.chain.levels[0]) * 1000
        return (
            f"{start} to {further}: after a pause like a login's, {self.chain.keystrokes:,} keystrokes "
            f"took up to {added:,.0f} ms longer to echo than the link explains"
        )

    def _evidence(self, relay: Relay | None) -> dict[str, Any]:
        evidence: dict[str, Any] = {"hops_at_least": self.hops, "port": self.ends.dst_port}
        if self.chain:
            evidence |= {
                "echo_levels_ms": [round(level * 1000, 1) for level in self.chain.levels],
                "keystrokes_delayed": self.chain.keystrokes,
                "outliers_removed": self.chain.outliers,
            }
        if relay:
            evidence |= {
                "onward_port": relay.onward.dst_port,
                "keystrokes_relayed": relay.keystrokes,
                "relay_lag_ms": round(relay.lag / MILLISECOND, 1),
            }
        return evidence


def _is_within(address: int, networks: Iterable[Network]) -> bool:
    return any(address in address_range(network) for network in networks)


def _connection_filter(ends: Ends) -> str:
    hosts = (address_filter("addr", [address_text(address)]) for address in (ends.src, ends.dst))
    return all_of(*hosts, f"tcp.port == {ends.src_port}", f"tcp.port == {ends.dst_port}")
