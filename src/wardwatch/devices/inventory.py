"""The devices of a network, from who claims which address, who is seen speaking, and what each says of itself."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from ipaddress import ip_address
from urllib.parse import unquote

import polars as pl

from wardwatch.addresses import address_number, address_text, mac_text, within
from wardwatch.capture.packets import SECOND
from wardwatch.devices import identity
from wardwatch.devices.bindings import IS_DIRECT, bindings
from wardwatch.devices.contacts import VOLUMES, contacts, outside_names, service_text
from wardwatch.devices.device import MAX_ADDRESSES, MAX_PEERS, MAX_VALUES_PER_FACT, Device, Fact, Peer
from wardwatch.devices.identity import IS_UNSPECIFIED, PAIR
from wardwatch.devices.makers import maker_of
from wardwatch.devices.roles import with_role
from wardwatch.flows.traffic import Traffic
from wardwatch.protocols import messages
from wardwatch.protocols.domains import registered_domains
from wardwatch.protocols.messages import App, Exposure, Kind, Role
from wardwatch.settings import Settings
from wardwatch.tally import Tally

MAX_ROWS = 250_000  # in each of its tables
HOUR = 3600 * SECOND
_CLINICAL = ("hl7", "dicom")
_DEVICE = ("owner", "host")
_Key = tuple[int | None, int | None]


class Inventory:
    """With `detailed` it also keeps each device's peers and hourly totals, which takes a look at every flow."""

    def __init__(self, settings: Settings, detailed: bool = False) -> None:
        self._settings, self._detailed = settings, detailed
        self._sightings = Tally(
            (*PAIR, "kind", "app", "stated", "direct", "proven"), cap=MAX_ROWS, keep=["proven"]
        )
        self._facts = Tally((*PAIR, "kind", "app", "code", "value", "text"), cap=MAX_ROWS)
        self._peers = Tally((*PAIR, "peer", "service", "outgoing"), cap=MAX_ROWS)
        self._names = Tally(("peer", "host_name"), cap=MAX_ROWS)
        self._hours = Tally((*PAIR, "hour"), VOLUMES, cap=4 * MAX_ROWS)
        self.false_claims: Collection[tuple[int, int]] = ()  # addresses with the MACs that only posed as them

    @property
    def evicted(self) -> int:
        return sum(tally.evicted for tally in (self._sightings, self._facts, self._peers, self._hours))

    def advance(self, traffic: Traffic) -> None:
        kind, named = pl.col("kind"), pl.col("mac") != 0
        facts = traffic.messages(Kind.FACT, Kind.IN_THE_CLEAR)
        about_mac = named & (kind == Kind.FACT.value)
        facts = facts.with_columns(
            address=pl.when(about_mac).then(pl.lit(0, pl.UInt128)).otherwise("src"),
            mac=pl.when(about_mac).then("mac").otherwise("src_mac"),
        )
        self._facts.add(facts)
        stated = kind != Kind.SIGHTING.value
        sightings = pl.concat(
            [bindings(traffic).drop_nulls("address"), facts.filter(pl.col("address") == 0)]
        ).with_columns(stated=stated, proven=stated | (pl.col("code") == 1), direct=stated | IS_DIRECT)
        # Of the peers beyond a router, only the fact that the MAC forwards is kept.
        near = pl.col("direct") | within(pl.col("address"), self._settings.inside)
        self._sightings.add(sightings.with_columns(pl.when(near).then("address")))
        if self._detailed:
            rows = contacts(traffic, self._settings).collect(engine="in-memory").lazy()
            self._peers.add(rows.filter(~pl.col("to_group"), pl.col("outgoing") | (pl.col("sent") > 0)))
            self._hours.add(rows.with_columns(hour=pl.col("first") // HOUR))
            self._names.add(outside_names(traffic, self._settings))

    def forget(self, before: int) -> None:
        """Drop what was last seen before this time, in nanoseconds."""
        for tally in (self._sightings, self._facts, self._peers, self._names, self._hours):
            tally.forget(before)

    def devices(self, posers: Collection[str] = ()) -> list[Device]:
        """What the devices at the addresses `posers` say in clinical protocols is left out."""
        owned = self._owned()
        facts, peers = defaultdict[_Key, list[Fact]](list), defaultdict[_Key, list[Peer]](list)
        for key, fact in (*_addresses(owned), *self._told(owned)):
            facts[key].append(fact)
        for key, peer in self._met(owned) if self._detailed else ():
            peers[key].append(peer)
        apps = pl.col("app").filter(
            (pl.col("app") != App.UNKNOWN.value) & (pl.col("kind") != Kind.LEASE.value)
        )
        rows = owned.group_by(_DEVICE).agg(apps.unique(), pl.col("first").min(), pl.col("last").max())
        devices = []
        for owner, host, numbers, first, last in rows.iter_rows():
            mac = None if owner is None else mac_text(owner)
            maker = maker_of(mac) if mac else None
            known = facts[owner, host] + ([Fact("maker", maker, "mac-prefix", first, last)] if maker else [])
            if any(fact.name == "address" and fact.value in posers for fact in known):
                known = [fact for fact in known if fact.source not in _CLINICAL or fact.name == "cleartext"]
            protocols = sorted(App(number).name.lower() for number in numbers)
            devices.append(with_role(Device(mac, first, last, protocols, known, peers[owner, host])))
        return in_order(devices)

    def hourly_totals(self) -> pl.DataFrame:
        """One row for each `device` and `hour` since 1970 in which it was active."""
        rows = identity.attribute(self._hours.rows(), self._owned())
        totals = rows.group_by(*_DEVICE, "hour").agg(
            pl.col("first").min(), pl.col("last").max(), pl.col(VOLUMES).sum()
        )
        return with_device_id(totals).sort("device", "hour")

    def attribute(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows whose `mac` and `address` are a device's, with that `device`."""
        return with_device_id(identity.attribute(rows, self._owned()))

    def _owned(self) -> pl.DataFrame:
        return identity.owners(self._sightings.rows(), self._settings, self.false_claims)

    def _told(self, owned: pl.DataFrame) -> Iterator[tuple[_Key, Fact]]:
        rows = identity.attribute(self._facts.rows(), owned)
        rows = _latest(rows, (*_DEVICE, "kind", "code"), ("app", "value", "text"), MAX_VALUES_PER_FACT)
        for owner, host, kind, code, app, number, text, first, last in rows.iter_rows():
            if kind == Kind.IN_THE_CLEAR:
                name, value = "cleartext", _spelled(Exposure(code).name)
            else:
                name = _spelled(messages.Fact(code).name)
                value = _spelled(Role(number).name) if code == messages.Fact.ROLE else unquote(text)
            yield (owner, host), Fact(name, value, App(app).name.lower(), first, last)

    def _met(self, owned: pl.DataFrame) -> Iterator[tuple[_Key, Peer]]:
        rows = _latest(
            identity.attribute(self._peers.rows(), owned), _DEVICE, ("peer", "service", "outgoing"), MAX_PEERS
        )
        named = self._names.rows().sort("last", "host_name")
        names = dict(zip(named["peer"], registered_domains(named["host_name"]), strict=True))
        for owner, host, peer, service, outgoing, first, last in rows.iter_rows():
            yield (
                (owner, host),
                Peer(address_text(peer), names.get(peer), service_text(service), outgoing, first, last),
            )


def with_device_id(rows: pl.DataFrame) -> pl.DataFrame:
    keys = rows.select(_DEVICE).unique()
    ids = [address_text(host) if owner is None else mac_text(owner) for owner, host in keys.iter_rows()]
    return rows.join(
        keys.with_columns(device=pl.Series(ids, dtype=pl.String)), on=_DEVICE, nulls_equal=True
    ).drop(_DEVICE)


def in_order(devices: list[Device]) -> list[Device]:
    def place(device: Device) -> tuple[bool, int, str]:
        addresses = device.addresses
        return not addresses, address_number(ip_address(addresses[0])) if addresses else 0, device.id

    return sorted(devices, key=place)


def _addresses(owned: pl.DataFrame) -> Iterator[tuple[_Key, Fact]]:
    sources = {Kind.CLAIM.value: "arp", Kind.LEASE.value: "dhcp", Kind.SIGHTING.value: "traffic"}
    rows = _latest(owned.filter(~IS_UNSPECIFIED), _DEVICE, ("address", "kind"), MAX_ADDRESSES)
    for owner, host, number, kind, first, last in rows.iter_rows():
        address = address_text(number)
        source = "ndp" if sources[kind] == "arp" and ":" in address else sources[kind]
        yield (owner, host), Fact("address", address, source, first, last)


def _latest(
    rows: pl.DataFrame, within_each: tuple[str, ...], values: tuple[str, ...], most: int
) -> pl.DataFrame:
    merged = rows.group_by(*within_each, *values).agg(pl.col("first").min(), pl.col("last").max())
    return merged.sort("last", *values, descending=True).filter(
        pl.int_range(pl.len()).over(within_each) < most
    )


def _spelled(name: str) -> str:
    return name.lower().replace("_", "-")
