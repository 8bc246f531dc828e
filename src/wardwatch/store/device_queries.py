"""Searches and pages devices, and adds up who talks to whom."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl
from sqlalchemy import ColumnElement, Connection, func, select

from wardwatch.devices.contacts import VOLUMES
from wardwatch.devices.device import CRITICALITIES, Device
from wardwatch.errors import InputError
from wardwatch.incidents.incident import ALARM
from wardwatch.store import rows, tables
from wardwatch.store.devices import load_devices, stored_ids
from wardwatch.store.totals import load_hourly_totals
from wardwatch.store.words import has_term, storable, terms_of

_headings, _links, _totals = tables.device_headings, tables.device_links, tables.hourly_totals
SORTS: dict[str, ColumnElement[Any]] = {
    "address": _headings.c.address_order,
    "name": _headings.c.name.nulls_last(),
    "role": _headings.c.role,
    "location": _headings.c.location.nulls_last(),
    "criticality": _headings.c.criticality.desc(),
    "last_seen": _headings.c.last_seen.desc(),
}


@dataclass(frozen=True)
class DevicePage:
    items: list[Device]
    total: int
    by_role: Counter[str]  # whatever role was asked for
    open_incidents: Counter[str]  # by the id of each device on the page
    open_alarms: Counter[str]


class RoleLink(NamedTuple):
    client: str
    server: str
    service: str
    pairs: int  # of a device and a peer. A device's named outside peers count as one


@dataclass(frozen=True)
class RoleMap:
    devices: Counter[str]
    links: list[RoleLink]  # the most pairs first


def search_devices(
    connection: Connection,
    network: str,
    text: str = "",
    role: str | None = None,
    criticality: str | None = None,
    sort: str = "address",
    offset: int = 0,
    limit: int = 50,
) -> DevicePage:
    if sort not in SORTS:
        raise InputError(f"devices are sorted by one of {', '.join(SORTS)}")
    if criticality and criticality not in CRITICALITIES:
        raise InputError(f"a criticality is one of {', '.join(CRITICALITIES)}")
    conditions = [has_term(_headings.c.words, term) for term in terms_of(text)]
    if criticality:
        conditions.append(_headings.c.criticality == CRITICALITIES.index(criticality) + 1)
    by_role = _count_roles(connection, network, *conditions)
    total = by_role[role] if role else by_role.total()
    page = select(_headings.c.device).where(_headings.c.network == network, *conditions)
    page = page.where(_headings.c.role == role) if role else page
    page = (
        page.order_by(SORTS[sort], _headings.c.address_order, _headings.c.device).offset(offset).limit(limit)
    )
    ids = connection.scalars(page).all() if 0 <= offset < total else []
    devices = {device.id: device for device in load_devices(connection, network, ids)}
    return DevicePage([devices[key] for key in ids], total, by_role, *_count_open(connection, network, ids))


def devices_by_id(connection: Connection, network: str, ids: Iterable[str]) -> dict[str, Device]:
    """An address finds the device that had it last, even if its MAC has been seen since."""
    ids = list(map(storable, ids))
    known = stored_ids(connection, network, ids)
    devices = {one.id: one for one in load_devices(connection, network, (known.get(key, key) for key in ids))}
    return {key: devices[known.get(key, key)] for key in ids if known.get(key, key) in devices}


def find_device(connection: Connection, network: str, mac_or_address: str) -> Device:
    found = devices_by_id(connection, network, [mac_or_address.strip().lower().replace("-", ":")])
    if not found:
        raise InputError(f"no device has the MAC or address '{mac_or_address}'")
    return found.popitem()[1]


def device_hours(
    connection: Connection, network: str, device_id: str, hours: int | range = 168
) -> pl.DataFrame:
    """Its totals in a range of hours since 1970, or in so many hours up to its own latest."""
    if isinstance(hours, int):
        its = _totals.c.network == network, _totals.c.device == storable(device_id)
        last = connection.scalar(select(func.max(_totals.c.hour)).where(*its)) or 0
        hours = range(last + 1 - hours, last + 1)
    totals = load_hourly_totals(connection, network, hours, device_id)
    return totals.group_by("hour").agg(pl.col(VOLUMES).sum()).sort("hour")


def role_map(connection: Connection, network: str) -> RoleMap:
    key = _links.c.role, _links.c.peer_role, _links.c.service, _links.c.outgoing
    pairs = Counter[tuple[str, str, str]]()
    for role, peer_role, service, outgoing, count in connection.execute(
        select(*key, func.count()).where(_links.c.network == network).group_by(*key)
    ):
        pairs[(role, peer_role, service) if outgoing else (peer_role, role, service)] += count
    links = [RoleLink(*link, count) for link, count in pairs.most_common()]
    return RoleMap(_count_roles(connection, network), links)


def _count_roles(connection: Connection, network: str, *conditions: ColumnElement[bool]) -> Counter[str]:
    query = select(_headings.c.role, func.count()).where(_headings.c.network == network, *conditions)
    return Counter(dict(connection.execute(query.group_by(_headings.c.role)).all()))


def _count_open(
    connection: Connection, network: str, ids: Iterable[str]
) -> tuple[Counter[str], Counter[str]]:
    involved = tables.incident_devices
    query = (
        select(involved.c.device, func.count(), func.count().filter(involved.c.open_severity >= int(ALARM)))
        .where(involved.c.network == network, involved.c.open_severity >= 0)
        .group_by(involved.c.device)
    )
    found = list(rows.rows_among(connection, query, involved.c.device, ids))
    return Counter({key: count for key, count, _ in found}), Counter(
        {key: alarms for key, _, alarms in found}
    )
