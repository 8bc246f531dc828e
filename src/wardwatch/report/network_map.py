"""Who talks to whom: callers on the left, those who answer on the right, and a line for each pair."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from wardwatch.detectors.phrases import counted
from wardwatch.devices.device import Device
from wardwatch.report.wording import heading
from wardwatch.store.device_index import OUTSIDE, UNIDENTIFIED, links_of

NOT_IN_INVENTORY = "Not in the inventory"
MOST_NODES = 24  # on each side
_ROW = 10  # a node's height, in the units of the lines


@dataclass(frozen=True)
class End:
    name: str
    note: str = ""
    href: str | None = None
    outside: bool = False


@dataclass(frozen=True)
class Link:
    client: End
    server: End
    services: list[str]  # the most used first
    weight: int = 1


@dataclass(frozen=True)
class Line:
    path: str
    width: float
    outside: bool


@dataclass(frozen=True)
class Node:
    end: End
    lines: list[Line] = field(default_factory=list)


@dataclass(frozen=True)
class NetworkMap:
    clients: list[Node]
    servers: list[Node]
    height: int
    links: list[Link]
    left_out: int  # links whose ends found no room


def joined(uses: Iterable[tuple[End, End, str, int]]) -> list[Link]:
    """One link for each client and server, from how many pairs of hosts use each service between them."""
    services: dict[tuple[End, End], Counter[str]] = {}
    for client, server, service, count in uses:
        services.setdefault((client, server), Counter())[service] += count
    links = [
        Link(*ends, sorted(counts, key=lambda name: (-counts[name], len(name), name)), max(counts.values()))
        for ends, counts in services.items()
    ]
    return sorted(links, key=lambda link: (-link.weight, link.client.name, link.server.name))


def role_uses(devices: Sequence[Device]) -> list[tuple[str, str, str, int]]:
    """Each client's role, server's role and service, with the number of pairs, as a store would count them."""
    roles = {address: device.role or UNIDENTIFIED for device in devices for address in device.addresses}
    counts = Counter[tuple[str, str, str]]()
    for device in devices:
        for role, peer, service, outgoing in sorted(links_of(device)):
            peer_role = roles.get(peer, OUTSIDE)
            counts[(role, peer_role, service) if outgoing else (peer_role, role, service)] += 1
    return [(*key, count) for key, count in counts.items()]


def map_of_roles(
    uses: Iterable[tuple[str, str, str, int]], sizes: Mapping[str, int], *, linked: bool
) -> NetworkMap:
    """`sizes` has the number of devices in each role. With `linked`, a role leads to the map of its devices."""

    def end(role: str) -> End:
        if not sizes.get(role):
            return End(heading(role), NOT_IN_INVENTORY, outside=True)
        return End(heading(role), counted(sizes[role], "device"), f"/map?role={role}" if linked else None)

    return laid_out(joined((end(one), end(other), service, pairs) for one, other, service, pairs in uses))


def laid_out(links: Sequence[Link]) -> NetworkMap:
    """`links` come with the most important first."""
    clients = list(dict.fromkeys(link.client for link in links))[:MOST_NODES]
    servers = list(dict.fromkeys(link.server for link in links if link.client in clients))[:MOST_NODES]
    shown = [link for link in links if link.client in clients and link.server in servers]
    clients = [end for end in clients if any(link.client == end for link in shown)]
    for _ in range(2):  # each end moves toward those that it talks to, so fewer lines cross
        servers = _near(servers, clients, [(link.server, link.client) for link in shown])
        clients = _near(clients, servers, [(link.client, link.server) for link in shown])
    rows = max(len(clients), len(servers))
    left, right = ({end: Node(end) for end in ends} for ends in (clients, servers))
    for link in shown:
        start, stop = (
            round(_ROW * rows * (ends.index(end) + 0.5) / len(ends), 2)
            for ends, end in ((clients, link.client), (servers, link.server))
        )
        width = round(min(1.25 + math.log2(link.weight) * 0.7, 7), 2)
        path = f"M0 {start:g}C50 {start:g} 50 {stop:g} 100 {stop:g}"
        line = Line(path, width, link.client.outside or link.server.outside)
        left[link.client].lines.append(line)
        right[link.server].lines.append(line)
    return NetworkMap([*left.values()], [*right.values()], rows * _ROW, shown, len(links) - len(shown))


def _near(ends: list[End], others: list[End], pairs: list[tuple[End, End]]) -> list[End]:
    places: dict[End, list[int]] = {}
    for end, other in pairs:
        places.setdefault(end, []).append(others.index(other))
    return sorted(ends, key=lambda end: (end.outside, sum(places[end]) / len(places[end]), end.name))
