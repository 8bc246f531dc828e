"""The hospital's asset list, and the edits by which people correct it."""

from collections.abc import Iterable
from dataclasses import asdict, replace

from sqlalchemy import Connection, Table, delete, select

from wardwatch.devices.assets import BEHIND_ROUTER, Assets, with_asset
from wardwatch.devices.device import Asset, Device
from wardwatch.store import rows, tables


def load_listed(connection: Connection, network: str) -> Assets:
    return _load(connection, tables.assets, network)


def replace_listed(connection: Connection, network: str, assets: Assets) -> None:
    connection.execute(delete(tables.assets).where(tables.assets.c.network == network))
    listed = [{"network": network, "key": key, "document": asdict(asset)} for key, asset in assets.items()]
    rows.add(connection, tables.assets, listed)


def load_edits(connection: Connection, network: str) -> Assets:
    """By the device's id."""
    return _load(connection, tables.device_edits, network)


def load_edit(connection: Connection, network: str, device_id: str) -> Asset:
    return _load(connection, tables.device_edits, network, [device_id]).get(device_id, Asset())


def save_edit(connection: Connection, network: str, device_id: str, edit: Asset) -> None:
    key = {"network": network, "key": device_id}
    if edit == Asset():
        rows.remove(connection, tables.device_edits, [key])
    else:
        rows.upsert(connection, tables.device_edits, [key | {"document": asdict(edit)}])


def with_assets(connection: Connection, network: str, devices: list[Device]) -> list[Device]:
    """Each with what the list says of it, and on top of that what a person has said."""
    keys = (key for device in devices for key in (own_key(device), *device.addresses))
    listed = _load(connection, tables.assets, network, keys)
    edits = _load(connection, tables.device_edits, network, (device.id for device in devices))
    devices = [with_asset(device, listed) for device in devices]
    return [
        replace(one, asset=edited(one.asset, edits[one.id])) if one.id in edits else one for one in devices
    ]


def own_key(device: Device) -> str:
    """The key in an asset list that outranks all others for this device."""
    return device.mac or f"{BEHIND_ROUTER}{device.id}"


def edited(asset: Asset, edit: Asset) -> Asset:
    return replace(asset, **{name: value for name, value in asdict(edit).items() if value})


def _load(connection: Connection, table: Table, network: str, keys: Iterable[str] | None = None) -> Assets:
    query = select(table.c.key, table.c.document).where(table.c.network == network)
    found = (
        connection.execute(query) if keys is None else rows.rows_among(connection, query, table.c.key, keys)
    )
    return {key: Asset(**document) for key, document in found}
