"""Makes alerts of stored incidents."""

from sqlalchemy import Connection

from wardwatch.devices.device import Device
from wardwatch.outputs.records import Alert
from wardwatch.settings import Settings
from wardwatch.site.folder import Site
from wardwatch.store.device_queries import devices_by_id
from wardwatch.store.incidents import Reviewed, load_by_id


def stored_alerts(site: Site, ids: list[str]) -> list[Alert]:
    """Each incident as it now stands, with the id that outputs give it."""
    with site.reading() as connection:
        stored = load_by_id(connection, ids)
        devices = devices_involved(connection, site.network, stored)
    return [alert_of(one, devices, site.settings, one.incident.last_seen, one.revision > 1) for one in stored]


def devices_involved(connection: Connection, network: str, stored: list[Reviewed]) -> dict[str, Device]:
    return devices_by_id(connection, network, {key for one in stored for key in one.incident.devices})


def alert_of(
    reviewed: Reviewed, devices: dict[str, Device], settings: Settings, recorded: int, is_update: bool
) -> Alert:
    return Alert.of(
        reviewed.incident,
        devices,
        network=settings.network,
        sensor=next(iter(reviewed.sensors), settings.sensor.name),
        recorded=recorded,
        sequence=reviewed.changed,
        revision=reviewed.revision,
        status=reviewed.status,
        reason=reviewed.reason,
        is_update=is_update,
    )
