"""The rows by which devices are searched and mapped: a heading for each, its addresses, and its links."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from ipaddress import ip_address
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from wardwatch.devices.device import CRITICALITIES, Device
from wardwatch.store import rows, tables
from wardwatch.store.assets import with_assets
from wardwatch.store.words import storable, words_of

UNIDENTIFIED, OUTSIDE = "unidentified", "outside"  # the roles of a device without one, and of any other peer
_SEARCHED_FACTS = ("address", "host-name", "ae-title", "maker", "model", "udi")
_headings, _addresses, _links = tables.device_headings, tables.device_addresses, tables.device_links


class Holder(NamedTuple):
    device: str
    role: str


def holders_of(connection: Connection, network: str, addresses: Iterable[str]) -> dict[str, Holder]:
    """The device that had each address last. One that is known by its MAC comes before one that is not."""
    named = (_headings.c.network == _addresses.c.network) & (_headings.c.device == _addresses.c.device)
    query = (
        select(_addresses.c.address, _addresses.c.device, _headings.c.role)
        .join_from(_addresses, _headings, named)
        .where(_addresses.c.network == network)
        .order_by(_addresses.c.device != _addresses.c.address, _addresses.c.is_latest, _headings.c.last_seen)
    )
    found = rows.rows_among(connection, query, _addresses.c.address, addresses)
    return {address: Holder(device, role) for address, device, role in found}


def index_headings(connection: Connection, network: str, devices: list[Device]) -> None:
    headings = [_heading(network, device) for device in with_assets(connection, network, devices)]
    rows.upsert(connection, _headings, headings)


def index_devices(
    connection: Connection, network: str, devices: list[Device], before: Mapping[str, Device]
) -> None:
    """Addresses and links are written only where they differ from those of the device as it was `before`."""
    index_headings(connection, network, devices)
    renamed = [one for one in devices if one.id not in before or _identity(one) != _identity(before[one.id])]
    rows.remove(connection, _addresses, [_key(network, one) for one in renamed if one.id in before])
    rows.add(connection, _addresses, [row for one in renamed for row in _address_rows(network, one)])

    gone, added = [], []
    for device in devices:
        links, earlier = links_of(device), links_of(before[device.id]) if device.id in before else set()
        gone += [_key(network, device) | link._asdict() for link in earlier - links]
        added += [_key(network, device) | link._asdict() for link in links - earlier]
    rows.remove(connection, _links, gone)
    moved = {
        address for one in renamed for known in (one, before.get(one.id, one)) for address in known.addresses
    }
    holders = holders_of(connection, network, [*moved, *(row["peer"] for row in added)])

    def role_at(address: str) -> dict[str, str]:
        return {"peer_role": holders[address].role if address in holders else OUTSIDE}

    peers = [{"network": network, "peer": address} | role_at(address) for address in moved]
    rows.change(connection, _links, ("network", "peer"), peers)
    rows.add(connection, _links, [row | role_at(row["peer"]) for row in added])


class DeviceLink(NamedTuple):
    role: str
    peer: str
    service: str
    outgoing: bool


def links_of(device: Device) -> set[DeviceLink]:
    """A link between two devices is kept with its client alone."""
    role = device.role or UNIDENTIFIED
    links = set()
    for peer in device.peers:
        # A network may use public addresses itself, but its own hosts have no outside name.
        is_far = (peer.name is not None or not peer.outgoing) and _is_public(peer.address)
        if is_far or peer.outgoing:
            links.add(DeviceLink(role, "" if is_far else peer.address, peer.service, peer.outgoing))
    return links


@lru_cache(1 << 16)
def _is_public(address: str) -> bool:
    return ip_address(address).is_global


def _key(network: str, device: Device) -> dict[str, Any]:
    return {"network": network, "device": device.id}


def _identity(device: Device) -> tuple[str | None, dict[str, bool]]:
    addresses = device.addresses
    latest = {":" in address: address for address in reversed(addresses)}.values()  # of IPv4, and of IPv6
    return device.role, {address: address in latest for address in addresses}


def _address_rows(network: str, device: Device) -> list[dict[str, Any]]:
    addresses = _identity(device)[1]
    return [_key(network, device) | {"address": one, "is_latest": addresses[one]} for one in addresses]


def _heading(network: str, device: Device) -> dict[str, Any]:
    asset, role = device.asset, device.role or UNIDENTIFIED
    address = next(map(ip_address, device.addresses), None)
    name = asset.name or device.latest("host-name") or device.latest("ae-title")
    facts = (fact.value for fact in device.facts if fact.name in _SEARCHED_FACTS)
    macs = (device.mac, device.mac.replace(":", "-")) if device.mac else ()
    return _key(network, device) | {
        "address_order": f"{address.version}{int(address):039}" if address else "9",
        "role": role,
        "name": name and storable(name).casefold(),
        "location": asset.location and storable(asset.location).casefold(),
        "criticality": CRITICALITIES.index(asset.criticality) + 1 if asset.criticality else 0,
        "last_seen": device.last_seen,
        "words": words_of([*macs, asset.name, asset.location, device.role, *device.protocols, *facts]),
    }
