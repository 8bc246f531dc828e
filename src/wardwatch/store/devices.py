"""Stored devices. Each new sighting is merged into what is known."""

import time
from collections.abc import Iterable
from dataclasses import replace

from pydantic import TypeAdapter
from sqlalchemy import Connection, select

from wardwatch.devices.assets import Assets
from wardwatch.devices.device import Asset, Device
from wardwatch.devices.inventory import in_order
from wardwatch.devices.roles import with_role
from wardwatch.store import assets, rows, tables
from wardwatch.store.decisions import note_lesson
from wardwatch.store.device_index import holders_of, index_devices, index_headings
from wardwatch.store.totals import move_hourly_totals

DEVICE = TypeAdapter(Device)
_table = tables.devices


def load_devices(connection: Connection, network: str, ids: Iterable[str] | None = None) -> list[Device]:
    return in_order(assets.with_assets(connection, network, list(_stored(connection, network, ids).values())))


def stored_ids(connection: Connection, network: str, ids: Iterable[str]) -> dict[str, str]:
    """For those of a scan's device ids that are the address of a stored device, that device's own id."""
    return {address: holder.device for address, holder in holders_of(connection, network, ids).items()}


def save_devices(connection: Connection, network: str, seen: list[Device]) -> None:
    # A host that one capture shows through a router and another on its own link is one device.
    on_link = {address: one.id for one in seen if one.mac for address in one.addresses}
    holders = stored_ids(connection, network, (one.id for one in seen if not one.mac)) | on_link
    stored = _stored(connection, network, [*on_link, *(holders.get(one.id, one.id) for one in seen)])
    absorbed = [stored.pop(address) for address in on_link if address in stored]
    merged: dict[str, Device] = {}
    for device in sorted(seen + absorbed, key=lambda one: one.mac is None):
        key = holders.get(device.id, device.id)
        known = merged.get(key) or stored.get(key)
        merged[key] = with_role(known.merged(device)) if known else replace(device, asset=Asset())
    for device in absorbed:
        _hand_over(connection, network, device.id, on_link[device.id])
    common = {"network": network, "stored": int(time.time())}
    documents = [
        common | {"id": key, "document": DEVICE.dump_python(one, mode="json")} for key, one in merged.items()
    ]
    rows.upsert(connection, _table, documents)
    index_devices(connection, network, list(merged.values()), stored)


def load_assets(connection: Connection, network: str) -> Assets:
    """The asset list, with people's edits on top."""
    edited = load_devices(connection, network, assets.load_edits(connection, network))
    return {**assets.load_listed(connection, network), **{assets.own_key(one): one.asset for one in edited}}


def replace_assets(connection: Connection, network: str, listed: Assets) -> bool:
    """Returns whether the list differs from the one before."""
    if listed == assets.load_listed(connection, network):
        return False
    assets.replace_listed(connection, network, listed)
    index_headings(connection, network, list(_stored(connection, network).values()))
    note_lesson(connection)
    return True


def edit_device(connection: Connection, network: str, device_id: str, edit: Asset) -> None:
    assets.save_edit(connection, network, device_id, edit)
    index_headings(connection, network, list(_stored(connection, network, [device_id]).values()))
    note_lesson(connection)


def _hand_over(connection: Connection, network: str, address: str, mac: str) -> None:
    """Gives all that is kept under a host's address to the device whose address that has turned out to be."""
    move_hourly_totals(connection, network, address, mac)
    if (edit := assets.load_edit(connection, network, address)) != Asset():
        assets.save_edit(
            connection, network, mac, assets.edited(edit, assets.load_edit(connection, network, mac))
        )
        assets.save_edit(connection, network, address, Asset())
        note_lesson(connection)
    involved = tables.incident_devices
    its_own = connection.execute(
        select(involved).where(involved.c.network == network, involved.c.device == address)
    )
    rows.upsert(connection, involved, [{**row, "device": mac} for row in its_own.mappings()])
    rows.remove(connection, _table, [{"network": network, "id": address}])


def _stored(connection: Connection, network: str, ids: Iterable[str] | None = None) -> dict[str, Device]:
    query = select(_table.c.id, rows.as_text(_table.c.document)).where(_table.c.network == network)
    found = connection.execute(query) if ids is None else rows.rows_among(connection, query, _table.c.id, ids)
    return {key: DEVICE.validate_json(document) for key, document in found}
