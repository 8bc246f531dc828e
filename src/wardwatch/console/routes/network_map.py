"""The map: all roles, the devices of one role, or one device."""

from collections.abc import Iterator, Sequence
from typing import Annotated

from fastapi import Query, Response

from wardwatch.console.context import CurrentSite
from wardwatch.console.routes.answers import CurrentPage, page_router
from wardwatch.console.routes.finding import found_device
from wardwatch.console.routes.inputs import Text
from wardwatch.devices.device import Device, Peer
from wardwatch.report.network_map import NOT_IN_INVENTORY, End, NetworkMap, joined, laid_out, map_of_roles
from wardwatch.report.wording import device_name, heading
from wardwatch.site.folder import Site
from wardwatch.store.device_index import UNIDENTIFIED
from wardwatch.store.device_queries import devices_by_id, role_map, search_devices

DEVICES_SHOWN, PEERS_SHOWN = 12, 60

router = page_router()


@router.get("/map")
def network_map(
    page: CurrentPage,
    site: CurrentSite,
    role: Annotated[Text, Query()] = None,
    device: Annotated[Text, Query()] = None,
) -> Response:
    if device:
        one = found_device(site, device)
        return page("map", map=_map_of_devices(site, [one]), focus=device_name(one), shown=1, total=1)
    if role:
        with site.reading() as connection:
            found = search_devices(connection, site.network, role=role, sort="last_seen", limit=DEVICES_SHOWN)
        drawn = _map_of_devices(site, found.items)
        return page("map", map=drawn, focus=heading(role), shown=len(found.items), total=found.total)
    with site.reading() as connection:
        roles = role_map(connection, site.network)
    return page("map", map=map_of_roles(roles.links, roles.devices, linked=True), focus=None)


def _map_of_devices(site: Site, devices: Sequence[Device]) -> NetworkMap:
    addresses = [list(dict.fromkeys(peer.address for peer in one.peers))[:PEERS_SHOWN] for one in devices]
    with site.reading() as connection:
        holders = devices_by_id(connection, site.network, {address for some in addresses for address in some})
    ends = {address: _device_end(holder) for address, holder in holders.items()}

    def peer_end(peer: Peer) -> End:
        return ends.get(peer.address) or End(peer.name or peer.address, NOT_IN_INVENTORY, outside=True)

    def uses() -> Iterator[tuple[End, End, str, int]]:
        for device, shown in zip(devices, addresses, strict=True):
            own = _device_end(device)
            for peer in (peer for peer in device.peers if peer.address in shown):
                client, server = (own, peer_end(peer)) if peer.outgoing else (peer_end(peer), own)
                yield client, server, peer.service, 1

    return laid_out(joined(uses()))


def _device_end(device: Device) -> End:
    return End(device_name(device), heading(device.role or UNIDENTIFIED), f"/devices/{device.id}")
