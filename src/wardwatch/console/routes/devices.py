"""The inventory, a device's page, and their downloads."""

import json
from dataclasses import dataclass
from typing import Annotated

from fastapi import Form, Query, Response

from wardwatch.baseline.roster import device_key
from wardwatch.console.context import CurrentSite, CurrentUser
from wardwatch.console.routes.answers import CurrentPage, download, page_router, see
from wardwatch.console.routes.finding import FoundDevice
from wardwatch.console.routes.inputs import DeviceEdit, DeviceSearch
from wardwatch.devices.device import CRITICALITIES, Device, Peer
from wardwatch.devices.listing import devices_csv
from wardwatch.report.behaviour import behaviour_of, knowledge_of
from wardwatch.report.charts import HOUR, Period
from wardwatch.site.review import Review
from wardwatch.store.assets import load_edit
from wardwatch.store.device_queries import devices_by_id, search_devices
from wardwatch.store.incident_queries import IncidentFilter, search_incidents
from wardwatch.store.incidents import CONFIRMED, OPEN

INCIDENTS_SHOWN, HOURS_SHOWN = 5, 48
_CRITICALITIES = {name: name.capitalize() for name in CRITICALITIES}

router = page_router()


@dataclass(frozen=True)
class Contact:
    """A device's dealings with one address in one direction."""

    address: str
    outgoing: bool
    name: str | None
    device: Device | None
    services: list[str]
    last_seen: int


@router.get("/devices")
def devices(page: CurrentPage, site: CurrentSite, search: Annotated[DeviceSearch, Query()]) -> Response:
    with site.reading() as connection:
        found = search_devices(connection, site.network, **search.arguments())
    return page("devices", search=search, found=found, criticalities=_CRITICALITIES)


@router.get("/devices.csv")
def inventory(site: CurrentSite) -> Response:
    return download("devices.csv", "text/csv", devices_csv(site.devices()))


@router.get("/devices/{device_id}")
def device_page(page: CurrentPage, site: CurrentSite, device: FoundDevice, saved: bool = False) -> Response:
    wanted = IncidentFilter(statuses=(OPEN, CONFIRMED), device=device.id)
    with site.reading() as connection:
        incidents = search_incidents(connection, site.network, wanted, limit=INCIDENTS_SHOWN)
        holders = devices_by_id(connection, site.network, {peer.address for peer in device.peers})
        edit = load_edit(connection, site.network, device.id)
    knowledge = knowledge_of(site)
    return page(
        "device",
        device=device,
        edit=edit,
        saved=saved,
        incidents=incidents,
        behaviour=behaviour_of(site, device, Period.ending(device.last_seen, HOURS_SHOWN, HOUR)),
        peers=_contacts(device, holders),
        has_profile=knowledge and device_key(device) in knowledge.busiest,
        criticalities=_CRITICALITIES,
    )


@router.post("/devices/{device_id}")
def edit_device(
    site: CurrentSite, user: CurrentUser, device: FoundDevice, form: Annotated[DeviceEdit, Form()]
) -> Response:
    Review(site).edit_device(device.id, form.asset(), user.name)
    return see(f"/devices/{device.id}", saved="true")


@router.get("/devices/{device_id}/mud.json")
def mud_profile(site: CurrentSite, device: FoundDevice) -> Response:
    profile = json.dumps(site.mud_profile(device.id), indent=2)
    return download(f"mud-{device.id}.json", "application/mud+json", profile)


def _contacts(device: Device, holders: dict[str, Device]) -> list[Contact]:
    groups: dict[tuple[str, bool], list[Peer]] = {}
    for peer in device.peers:  # the latest first
        groups.setdefault((peer.address, peer.outgoing), []).append(peer)
    return [
        Contact(
            address,
            outgoing,
            peers[0].name,
            holders.get(address),
            [one.service for one in peers],
            peers[0].last_seen,
        )
        for (address, outgoing), peers in groups.items()
    ]
