"""Weighs rival claims to one address.

Addresses move for good reasons: a new lease, a router failing over, a replaced device. So a change of MAC
only opens a dispute, and it takes one of the signs in `Sign` to call it spoofing.
"""

from collections import OrderedDict, deque
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from wardwatch.detectors.finding import MAX_LISTED
from wardwatch.protocols.messages import Kind
from wardwatch.protocols.neighbours import Claim

MAX_DISPUTES = 10_000
OPEN_FOR_TICKS = 600
_SOON_TICKS = 60
_SETTLING_TICKS = 5  # two routers may both speak for a moment as one takes over
_PERSISTENT_ANNOUNCEMENTS = 10  # in different seconds; a failover sends two bursts


class Sign(Enum):
    """From the weakest to the strongest."""

    CONTESTED = "it and another device both kept claiming the address"
    REPEATED = "it kept repeating the claim, unasked"
    WHISPERED = "it sent single hosts answers that nobody had asked for"
    DIVERTED = "it sent a host an answer that nobody had asked for, and that host's traffic moved to it"
    BOTH_ENDS = "it told each of two hosts that it was the other"
    RELAYED = "it passed the traffic on to the real owner"


class Event(NamedTuple):
    kind: int
    code: int
    tick: int
    time: int
    address: int
    mac: int
    dst: int
    dst_mac: int
    earlier_mac: int | None  # the MAC that was last seen with the address, if it is another
    earlier_tick: int


@dataclass
class Dispute:
    address: int
    claimant: int
    owner: int | None
    owner_tick: int
    first: int
    first_tick: int
    last: int = 0
    last_tick: int = 0
    claims: int = 0
    whispers: int = 0
    whisper_tick: int = 0
    owner_returned: bool = False
    announced_first: bool = False
    noticed: int = 0
    told: dict[int, int] = field(default_factory=dict)  # the MAC of each address that was told in private
    announced: deque[int] = field(default_factory=lambda: deque(maxlen=_PERSISTENT_ANNOUNCEMENTS))
    signs: set[Sign] = field(default_factory=set)

    def show(self, sign: Sign, event: Event) -> None:
        self.signs.add(sign)
        self.noticed = self.noticed or event.tick


class Disputes:
    def __init__(self) -> None:
        self.open: OrderedDict[tuple[int, int], Dispute] = (
            OrderedDict()
        )  # by address and claimant, oldest first
        self.proven: dict[tuple[int, int], Dispute] = {}
        self._by_address: dict[int, dict[int, Dispute]] = {}
        self._by_claimant: dict[int, dict[int, Dispute]] = {}
        self.evicted = 0

    def weigh(self, event: Event) -> None:
        self._close_old(event.tick)
        if event.kind in (Kind.MAC_CHANGE, Kind.RELAY):
            self._weigh_forwarding(event)
        elif event.kind == Kind.LEASE:
            if (event.address, event.mac) in self.open:
                self._close((event.address, event.mac))
        elif not self._is_owner(event) and event.kind == Kind.CLAIM:
            self._weigh_claim(event)

    def _is_owner(self, event: Event) -> bool:
        """Notes that the owner of a disputed address is still there."""
        is_owner = False
        for dispute in self._by_address.get(event.address, {}).values():
            whispers = event.kind == Kind.CLAIM and event.code == Claim.WHISPER
            if dispute.owner is None and dispute.claimant != event.mac and not whispers:
                dispute.owner = event.mac
            if dispute.owner == event.mac:
                dispute.owner_tick, is_owner = event.tick, True
                # Bonded and redundant interfaces send from one MAC and answer ARP with another.
                dispute.owner_returned |= event.kind == Kind.CLAIM
        return is_owner

    def _weigh_claim(self, event: Event) -> None:
        key = event.address, event.mac
        dispute = self.open.get(key)
        if dispute is None:
            if (event.earlier_mac is None and event.code != Claim.WHISPER) or _is_virtual_router(event.mac):
                return
            dispute = self._start(event)
            dispute.announced_first = event.code == Claim.ANNOUNCEMENT
        self.open.move_to_end(key)
        again = (
            event.tick - dispute.last_tick <= _SOON_TICKS
            and event.tick - dispute.first_tick > _SETTLING_TICKS
        )
        if dispute.owner_returned and again and not _is_virtual_router(dispute.owner or 0):
            dispute.show(Sign.CONTESTED, event)
        dispute.last, dispute.last_tick, dispute.owner_returned = event.time, event.tick, False
        dispute.claims += 1
        if event.code == Claim.WHISPER:
            self._weigh_whisper(dispute, event)
        to_first_victim = event.code == Claim.WHISPER and event.dst == next(iter(dispute.told))
        if (to_first_victim or event.code == Claim.ANNOUNCEMENT) and event.tick not in dispute.announced:
            dispute.announced.append(event.tick)
            # With no known owner, as when the capture starts late, only a stream of unasked answers tells.
            within = 2 * _SOON_TICKS if dispute.owner is not None else to_first_victim * _SOON_TICKS // 2
            if (
                len(dispute.announced) == _PERSISTENT_ANNOUNCEMENTS
                and event.tick - dispute.announced[0] <= within
            ):
                dispute.show(Sign.REPEATED, event)
        self._keep_if_proven(dispute)

    def _weigh_whisper(self, dispute: Dispute, event: Event) -> None:
        dispute.whispers += 1
        dispute.whisper_tick = event.tick
        if len(dispute.told) < MAX_LISTED:
            dispute.told[event.dst] = event.dst_mac
        # A new holder announces itself, and the capture may lack the requests that it then answers.
        moved_in = dispute.announced_first and dispute.owner_tick <= dispute.first_tick
        owner_is_there = event.tick - dispute.owner_tick <= OPEN_FOR_TICKS * dispute.whispers
        if dispute.owner is not None and owner_is_there and not moved_in:
            dispute.show(Sign.WHISPERED, event)
        opposite = self.open.get((event.dst, event.mac))
        if opposite is not None and opposite is not dispute and event.address in opposite.told:
            for end in (dispute, opposite):
                end.show(Sign.BOTH_ENDS, event)
                self._keep_if_proven(end)

    def _weigh_forwarding(self, event: Event) -> None:
        for dispute in self._by_claimant.get(event.mac, {}).values():
            if event.kind == Kind.RELAY and (
                event.dst_mac == dispute.owner or (dispute.signs and dispute.owner is None)
            ):
                dispute.show(Sign.RELAYED, event)
            elif (
                event.kind == Kind.MAC_CHANGE
                and event.dst_mac in dispute.told.values()
                and event.tick - dispute.whisper_tick <= _SOON_TICKS
            ):
                dispute.show(Sign.DIVERTED, event)
            if dispute.signs:
                dispute.last = max(dispute.last, event.time)
            self._keep_if_proven(dispute)

    def _start(self, event: Event) -> Dispute:
        key = event.address, event.mac
        dispute = self.proven.get(key) or Dispute(
            *key, event.earlier_mac, event.earlier_tick, event.time, event.tick
        )
        rivals = self._by_address.setdefault(event.address, {})
        claims = self._by_claimant.setdefault(event.mac, {})
        self.open[key] = rivals[event.mac] = claims[event.address] = dispute
        # An event visits all the rivals for its address, or all the claims of its MAC, so both are capped.
        crowded = rivals if len(rivals) > MAX_LISTED else claims if len(claims) > 16 * MAX_LISTED else None
        if crowded or len(self.open) > MAX_DISPUTES:
            oldest = next(iter((crowded or self.open).values()))
            self._close((oldest.address, oldest.claimant))
            self.evicted += 1
        return dispute

    def _keep_if_proven(self, dispute: Dispute) -> None:
        if dispute.signs:
            self.proven[dispute.address, dispute.claimant] = dispute
            if len(self.proven) > MAX_DISPUTES:
                del self.proven[next(iter(self.proven))]
                self.evicted += 1

    def _close_old(self, tick: int) -> None:
        while self.open and tick - next(iter(self.open.values())).last_tick > OPEN_FOR_TICKS:
            self._close(next(iter(self.open)))

    def _close(self, key: tuple[int, int]) -> None:
        del self.open[key]
        for index, outer, inner in ((self._by_address, *key), (self._by_claimant, *key[::-1])):
            del index[outer][inner]
            if not index[outer]:
                del index[outer]


def _is_virtual_router(mac: int) -> bool:
    """Whether the MAC is one that VRRP, HSRP or GLBP moves between routers."""
    return f"{mac:012x}".startswith(
        ("00005e0001", "00005e0002", "00000c07ac", "00000c9ff", "000573a00", "0007b40")
    )
