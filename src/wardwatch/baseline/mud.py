"""A device's learned relations as a Manufacturer Usage Description (RFC 8520, with the access lists of RFC 8519)."""

import time
from typing import Any
from urllib.parse import quote

import polars as pl

from wardwatch.addresses import address_text
from wardwatch.capture.packets import ARP, SECOND, TCP, UDP
from wardwatch.devices.contacts import HIGH_PORTS
from wardwatch.devices.device import Device
from wardwatch.text import printable, rfc3339

_HOST_NAME = r"^([a-z0-9_]([a-z0-9_-]{0,61}[a-z0-9])?\.)*[a-z0-9]([a-z0-9_-]{0,61}[a-z0-9])?$"
_MAX_SYSTEM_INFO = 60


def mud_profile(device: Device, hours: pl.DataFrame) -> dict[str, Any]:
    """From the device's own hours with their parties. A peer outside goes by the name that was looked up."""
    named = ~pl.col("inside") & pl.col("host_name").str.contains(_HOST_NAME)
    protocol = pl.col("service") // 65536
    used = hours.filter(protocol != ARP, (pl.col("replies") > 0) | (protocol != TCP))  # the lists are of IP
    relations = used.group_by(
        "service",
        "outgoing",
        is_ipv4=pl.col("peer") // (1 << 32) == 0xFFFF,
        name=pl.when(named).then("host_name"),
        peer=pl.when(~named.fill_null(False)).then("peer"),
    ).agg(two_way=(pl.col("replies") > 0).any())
    lists: dict[str, list[dict[str, Any]]] = {"from": [], "to": []}
    for way, acls in lists.items():
        rows = relations.filter(pl.col("two_way") | (pl.col("outgoing") == (way == "from"))).sort(pl.all())
        for (is_ipv4,), family_rows in rows.group_by("is_ipv4", maintain_order=True):
            family = "ipv4" if is_ipv4 else "ipv6"
            entries = [
                _entry(f"{way}-{family}-{n}", way, family, row)
                for n, row in enumerate(family_rows.iter_rows(named=True))
            ]
            acls.append(
                {"name": f"{way}-device-{family}", "type": f"{family}-acl-type", "aces": {"ace": entries}}
            )
    description = {
        "mud-version": 1,
        "mud-url": f"https://mud.invalid/{quote(device.id, safe='')}.json",
        "last-update": rfc3339(int(time.time()) * SECOND),
        "cache-validity": 48,
        "is-supported": True,
        "systeminfo": printable(f"Observed behaviour of {device.label}")[:_MAX_SYSTEM_INFO],
    }
    for way, acls in lists.items():
        description[f"{way}-device-policy"] = {
            "access-lists": {"access-list": [{"name": acl["name"]} for acl in acls]}
        }
    return {
        "ietf-mud:mud": description,
        "ietf-access-control-list:acls": {"acl": lists["from"] + lists["to"]},
    }


def _entry(name: str, way: str, family: str, row: dict[str, Any]) -> dict[str, Any]:
    protocol, port = divmod(row["service"], 65536)
    peer_end, short = ("destination", "dst") if way == "from" else ("source", "src")
    network: dict[str, Any] = {"protocol": protocol}
    if row["name"]:
        network[f"ietf-acldns:{short}-dnsname"] = row["name"]
    else:
        network[f"{peer_end}-{family}-network"] = (
            f"{address_text(row['peer'])}/{32 if family == 'ipv4' else 128}"
        )
    matches: dict[str, Any] = {family: network}
    if protocol in (TCP, UDP) and port:
        to_server = row["outgoing"] == (way == "from")
        ports = (
            {"lower-port": 32768, "upper-port": 65535}
            if port == HIGH_PORTS
            else {"operator": "eq", "port": port}
        )
        transport: dict[str, Any] = {"destination-port" if to_server else "source-port": ports}
        if protocol == TCP:
            transport["ietf-mud:direction-initiated"] = "from-device" if row["outgoing"] else "to-device"
        matches["tcp" if protocol == TCP else "udp"] = transport
    return {"name": name, "matches": matches, "actions": {"forwarding": "accept"}}
