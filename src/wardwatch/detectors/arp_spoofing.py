"""A host claims another's address, by ARP or IPv6 neighbour discovery, to get its traffic."""

from itertools import groupby

import numpy as np
import polars as pl

from wardwatch.addresses import address_text, mac_text
from wardwatch.detectors.disputes import Dispute, Disputes, Event, Sign
from wardwatch.detectors.finding import MAX_LISTED, Finding, Severity, Technique
from wardwatch.detectors.phrases import CHECK_WITH_STAFF
from wardwatch.devices.bindings import IS_DIRECT, bindings
from wardwatch.flows.traffic import Traffic
from wardwatch.grouping import NONE, keys_of, number_groups
from wardwatch.protocols.messages import Kind
from wardwatch.protocols.neighbours import Claim
from wardwatch.settings import Settings

MAX_ADDRESSES = 100_000
_FORGOTTEN_AFTER_TICKS = 4 * 3600  # as routers forget
_TECHNIQUE = Technique("T1557.002", "Adversary-in-the-Middle: ARP Cache Poisoning")
_ADVICE = (
    "Find the switch port of this MAC, and see what is plugged in there. Until you know, assume that readings "
    f"and orders that passed through it may have been read or changed, and tell the ward. {CHECK_WITH_STAFF}"
)


class ArpSpoofing:
    name = "arp-spoofing"

    def __init__(self, settings: Settings) -> None:
        self._disputes = Disputes()
        self._latest: pl.DataFrame | None = None  # the last binding of each address
        self._forgotten = 0
        # A baseline knows whose an address is, however long its owner has been quiet.
        self.learned_owners = pl.DataFrame(schema={"address": pl.UInt128, "mac": pl.Int64})

    @property
    def evicted(self) -> int:
        return self._disputes.evicted + self._forgotten

    def advance(self, traffic: Traffic) -> None:
        """Python sees only the events about addresses and MACs that are in dispute."""
        events = self._with_earlier_bindings(traffic)
        claims = pl.col("kind") == Kind.CLAIM.value
        opening = events.filter(
            claims & (pl.col("earlier_mac").is_not_null() | (pl.col("code") == Claim.WHISPER.value))
        )
        if opening.is_empty() and not self._disputes.open:
            return
        addresses = pl.Series([address for address, _ in self._disputes.open], dtype=pl.UInt128)
        macs = pl.Series([mac for _, mac in self._disputes.open], dtype=pl.Int64)
        disputed = pl.col("address").is_in(addresses.append(opening["address"]).implode())
        forwarded = pl.col("address").is_null() & pl.col("mac").is_in(macs.append(opening["mac"]).implode())
        for row in events.filter(disputed | forwarded).select(Event._fields).iter_rows():
            self._disputes.weigh(Event(*row))

    def findings(self) -> list[Finding]:
        disputes = sorted(self._disputes.proven.values(), key=lambda d: (d.claimant, d.first, d.address))
        return [self._finding(mac, list(own)) for mac, own in groupby(disputes, lambda d: d.claimant)]

    def forget(self, before: int) -> None:
        self._disputes.proven = {key: one for key, one in self._disputes.proven.items() if one.last >= before}

    @property
    def false_claims(self) -> set[tuple[int, int]]:
        """Each address with a MAC that was found to claim it falsely."""
        return set(self._disputes.proven)

    def _with_earlier_bindings(self, traffic: Traffic) -> pl.DataFrame:
        kind = pl.col("kind")
        new = (
            bindings(traffic)
            .filter((kind != Kind.SIGHTING.value) | IS_DIRECT)
            .select("kind", "code", "tick", "time", "address", "mac", "dst", "dst_mac", "vlan")
            .collect(engine="in-memory")
        )
        known = new.clear() if self._latest is None else self._latest
        events = pl.concat([known, new])
        _, previous, last = number_groups(keys_of(events, ["address"]))
        latest = events[np.sort(last)].drop_nulls("address")
        self._forgotten += max(0, latest.height - MAX_ADDRESSES)
        self._latest = latest.tail(MAX_ADDRESSES)
        before = pl.Series(previous).replace(NONE, None)
        earlier = events.select(pl.col("mac", "tick", "vlan").gather(before).name.prefix("earlier_"))
        events = events.hstack(earlier)[known.height :]
        if self.learned_owners.height:
            events = events.join(
                self.learned_owners, on="address", how="left", suffix="_learned", maintain_order="left"
            )
            events = events.with_columns(
                pl.col("earlier_mac").fill_null(pl.col("mac_learned")), pl.col("earlier_vlan").fill_null(0)
            )
            by_owner = pl.col("earlier_mac") == pl.col("mac_learned")
            events = events.with_columns(
                earlier_tick=pl.when(by_owner).then("tick").otherwise("earlier_tick")
            )
        vlan, earlier_vlan = pl.col("vlan"), pl.col("earlier_vlan")
        same_link = (
            (vlan == earlier_vlan) | (vlan == 0) | (earlier_vlan == 0)
        )  # mirrors may tag one direction only
        recent = pl.col("tick") - pl.col("earlier_tick") <= _FORGOTTEN_AFTER_TICKS
        displaces = (pl.col("earlier_mac") != pl.col("mac")) & same_link & recent
        return events.with_columns(
            pl.when(displaces).then("earlier_mac"), pl.col("earlier_tick").fill_null(0)
        )

    def _finding(self, mac: int, disputes: list[Dispute]) -> Finding:
        claimed = [dispute.address for dispute in disputes]
        told = [address for dispute in disputes for address in dispute.told]
        signs = [sign for sign in Sign if any(sign in dispute.signs for dispute in disputes)]
        assert self._latest is not None
        own = self._latest.filter(pl.col("mac") == mac)["address"].to_list()
        sources = [address_text(address) for address in own if address not in claimed][:MAX_LISTED]
        texts = [address_text(address) for address in claimed]
        what = " and ".join(texts) if len(texts) <= 2 else f"{len(texts):,} addresses"
        who = f"{mac_text(mac)} ({sources[0]})" if sources else mac_text(mac)
        return Finding(
            kind="spoofing",
            subject=mac_text(mac),
            detector=self.name,
            severity=Severity.MEDIUM if signs == [Sign.CONTESTED] else Severity.HIGH,
            noticed=min(dispute.noticed for dispute in disputes),
            first=min(dispute.first for dispute in disputes),
            last=max(dispute.last for dispute in disputes),
            sources=sources,
            targets=[address_text(address) for address in dict.fromkeys(claimed + told)][:MAX_LISTED],
            summary=f"{who} posed as {what}: {signs[-1].value}.",
            evidence={
                "mac": mac_text(mac),
                "claimed_addresses": texts[:MAX_LISTED],
                "owner_macs": sorted({mac_text(d.owner) for d in disputes if d.owner is not None})[
                    :MAX_LISTED
                ],
                "claims": sum(dispute.claims for dispute in disputes),
                "unasked_replies": sum(dispute.whispers for dispute in disputes),
                "signs": [sign.name.lower() for sign in signs],
                "man_in_the_middle": not {Sign.DIVERTED, Sign.BOTH_ENDS, Sign.RELAYED}.isdisjoint(signs),
            },
            advice=_ADVICE,
            technique=_TECHNIQUE,
            packet_filter=f"eth.addr == {mac_text(mac)} || arp.src.hw_mac == {mac_text(mac)}",
        )
