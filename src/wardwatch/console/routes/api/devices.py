"""Reads and edits the inventory."""

from typing import Annotated, Any

from fastapi import Query

from wardwatch.console.context import CurrentSite, CurrentUser
from wardwatch.console.routes.api.documents import Device, DeviceInFull, Devices, Hour, Map
from wardwatch.console.routes.api.routing import api_router
from wardwatch.console.routes.finding import FoundDevice, found_device
from wardwatch.console.routes.inputs import DeviceEdit, DeviceSearch
from wardwatch.devices.listing import device_fields
from wardwatch.site.review import Review
from wardwatch.store.device_queries import device_hours, role_map, search_devices

router = api_router("devices")


@router.get("/devices")
def list_devices(site: CurrentSite, search: Annotated[DeviceSearch, Query()]) -> Devices:
    """Search the inventory."""
    with site.reading() as connection:
        found = search_devices(connection, site.network, **search.arguments())
    return Devices(total=found.total, devices=[Device(**device_fields(one)) for one in found.items])


@router.get("/devices/{device_id}")
def show_device(device: FoundDevice) -> DeviceInFull:
    """One device, by its id or address, with the origin of each fact and its peers."""
    return DeviceInFull(**device_fields(device))


@router.put("/devices/{device_id}")
def edit_device(site: CurrentSite, user: CurrentUser, device: FoundDevice, edit: DeviceEdit) -> DeviceInFull:
    """Set its name, location and criticality, all three at once."""
    Review(site).edit_device(device.id, edit.asset(), user.name)
    return show_device(found_device(site, device.id))


@router.get("/devices/{device_id}/hours")
def list_hours(site: CurrentSite, device: FoundDevice) -> list[Hour]:
    """Its traffic, hour by hour, over its latest week."""
    with site.store.reading() as connection:
        hours = device_hours(connection, site.network, device.id)
    return [Hour(start=hour["hour"] * 3600, **hour) for hour in hours.iter_rows(named=True)]


@router.get("/devices/{device_id}/mud")
def show_mud_profile(site: CurrentSite, device: FoundDevice) -> dict[str, Any]:
    """Its baseline as a Manufacturer Usage Description (RFC 8520)."""
    return site.mud_profile(device.id)


@router.get("/map")
def show_map(site: CurrentSite) -> Map:
    """Who talks to whom, by role."""
    with site.store.reading() as connection:
        return Map.model_validate(role_map(connection, site.network))
