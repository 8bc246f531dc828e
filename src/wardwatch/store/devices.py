"""Stored devices, their hourly totals, and the hospital's asset list."""

import time
from dataclasses import asdict, replace

import polars as pl
from pydantic import TypeAdapter
from sqlalchemy import Connection, bindparam, delete, insert, select, update

from wardwatch.devices.assets import Assets, with_asset
from wardwatch.devices.contacts import VOLUMES
from wardwatch.devices.device import Asset, Device
from wardwatch.devices.inventory import in_order
from wardwatch.devices.roles import with_role
from wardwatch.store import tables

_DEVICE = TypeAdapter(Device)
_TOTALS = {"device": pl.String} | dict.fromkeys(("hour", "first", "last", *VOLUMES), pl.Int64)


def load_devices(connection: Connection, network: str) -> list[Device]:
    assets = load_assets(connection, network)
    return in_order([with_asset(device, assets) for device in _stored(connection, network).values()])


def save_devices(connection: Connection, network: str, seen: list[Device]) -> dict[str, str]:
    """Returns the id under which each device is stored."""
    stored, table = _stored(connection, network), tables.devices
    # A host that one capture shows through a router and another on its own link is one device.
    holders = {address: one.id for one in (*stored.values(), *seen) if one.mac for address in one.addresses}
    merged: dict[str, Device] = {}
    absorbed = [one for one in stored.values() if not one.mac and one.id in holders]
    for device in sorted(seen + absorbed, key=lambda one: one.mac is None):
        key = device.mac or holders.get(device.id, device.id)
        known = merged.get(key) or stored.get(key)
        merged[key] = with_role(known.merged(device)) if known else replace(device, asset=Asset())
    totals = tables.hourly_totals
    for device in absorbed:
        moved = update(totals).prefix_with("OR REPLACE").values(device=holders[device.id])
        connection.execute(moved.where(totals.c.network == network, totals.c.device == device.id))
    if merged:
        outdated = [{"key": key} for key in (*merged, *(one.id for one in absorbed))]
        connection.execute(
            delete(table).where(table.c.network == network, table.c.id == bindparam("key")), outdated
        )
        rows = [{"id": key, "document": _DEVICE.dump_python(one, mode="json")} for key, one in merged.items()]
        connection.execute(insert(table).values(network=network, stored=int(time.time())), rows)
    return {device.id: device.mac or holders.get(device.id, device.id) for device in seen}


def load_assets(connection: Connection, network: str) -> Assets:
    rows = connection.execute(select(tables.assets).where(tables.assets.c.network == network))
    return {row.key: Asset(**row.document) for row in rows}


def replace_assets(connection: Connection, network: str, assets: Assets) -> None:
    connection.execute(delete(tables.assets).where(tables.assets.c.network == network))
    if assets:
        rows = [{"key": key, "document": asdict(asset)} for key, asset in assets.items()]
        connection.execute(insert(tables.assets).values(network=network), rows)


def load_hourly_totals(connection: Connection, network: str, hours: range = range(1 << 40)) -> pl.DataFrame:
    table = tables.hourly_totals
    wanted = table.c.network == network, table.c.hour.between(hours.start, hours.stop - 1)
    rows = connection.execute(select(*(table.c[name] for name in _TOTALS)).where(*wanted))
    return pl.DataFrame(list(map(tuple, rows)), _TOTALS, orient="row")


def save_hourly_totals(connection: Connection, network: str, totals: pl.DataFrame) -> None:
    """Where new totals overlap stored ones in time they are of the same traffic, and the fuller count stands."""
    if totals.is_empty():
        return
    table, key = tables.hourly_totals, ("device", "hour")
    stored = load_hourly_totals(connection, network, range(min(totals["hour"]), max(totals["hour"]) + 1))
    overlaps = totals.join(stored, on=key, suffix="_stored").filter(
        pl.col("first") <= pl.col("last_stored"), pl.col("last") >= pl.col("first_stored")
    )
    fuller = pl.col("packets") > pl.col("packets_stored").sum().over(key)
    if replaced := overlaps.filter(fuller).select(d="device", h="hour", f="first_stored").to_dicts():
        same_row = (
            table.c.device == bindparam("d"),
            table.c.hour == bindparam("h"),
            table.c.first == bindparam("f"),
        )
        connection.execute(delete(table).where(table.c.network == network, *same_row), replaced)
    for part in totals.join(overlaps.filter(~fuller), on=key, how="anti").select(list(_TOTALS)).iter_slices():
        connection.execute(insert(table).values(network=network, stored=int(time.time())), part.to_dicts())


def _stored(connection: Connection, network: str) -> dict[str, Device]:
    rows = connection.execute(select(tables.devices).where(tables.devices.c.network == network))
    return {row.id: _DEVICE.validate_python(row.document) for row in rows}
