"""Makes alerts of stored incidents, and of a scan's."""

from sqlalchemy import Connection

from wardwatch.devices.device import Device
from wardwatch.outputs.records import Alert
from wardwatch.pipeline import Scan
from wardwatch.settings import Settings
from wardwatch.site.folder import Site
from wardwatch.store.device_queries import devices_by_id
from wardwatch.store.incidents import OPEN, Reviewed, load_by_id


def scan_alerts(scan: Scan, settings: Settings, site: Site | None) -> list[Alert]:
    """With a site, each incident is as it now stands there, and has the id that outputs give it."""
    if site is None:
        stored = [Reviewed(incident, 1, OPEN) for incident in scan.incidents]
        devices = {device.id: device for device in scan.devices}
    else:
        with site.reading() as connection:
            stored = load_by_id(connection, [incident.id for incident in scan.incidents])
            devices = devices_involved(connection, site.network, stored)
    return [alert_of(one, devices, settings, one.incident.last_seen, one.revision > 1) for one in stored]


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
