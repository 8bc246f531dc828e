"""The inventory as JSON, as CSV, and as a table for the terminal."""

import re
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import polars as pl
from rich.table import Table
from rich.text import Text

from wardwatch.devices.device import MAX_PEERS, Device
from wardwatch.text import FORMULA, printable, with_times

_PEERS_IN_A_CELL = 20


def device_fields(device: Device) -> dict[str, Any]:
    return with_times(
        {
            "id": device.id,
            "mac": device.mac,
            "addresses": device.addresses,
            **asdict(device.asset),
            "role": device.role,
            "maker": device.maker,
            "model": device.latest("model"),
            "names": device.values("host-name"),
            "udi": device.latest("udi"),
            "ae_titles": device.values("ae-title"),
            "protocols": device.protocols,
            "cleartext": device.values("cleartext"),
            "first_seen": device.first_seen,
            "last_seen": device.last_seen,
            "facts": [with_times(vars(fact)) for fact in device.facts],
            **({"peers": [with_times(vars(peer)) for peer in device.peers]} if device.peers else {}),
        }
    )


def devices_csv(devices: Sequence[Device]) -> str:
    """Its columns mac, addresses, name, location and criticality make it an asset list to start from."""
    blank = Device("-", 0, 0, [], [])
    columns = [*device_fields(blank), "peers"]
    rows = []
    for device in devices:
        fields = device_fields(device)
        fields["facts"] = list(dict.fromkeys(f"{fact.name} from {fact.source}" for fact in device.facts))
        fields["peers"] = list(dict.fromkeys(peer.name or peer.address for peer in device.peers))[
            :_PEERS_IN_A_CELL
        ]
        rows.append([re.sub(FORMULA, r"'\1", _cell(fields[name], "; ")) or None for name in columns])
    return pl.DataFrame(rows, dict.fromkeys(columns, pl.String), orient="row").write_csv()


def devices_table(devices: Sequence[Device]) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    for device in devices:
        names = [device.asset.name, device.latest("host-name"), device.latest("ae-title")]
        criticality = device.asset.criticality and f"criticality {device.asset.criticality}"
        what = [*names, device.role, device.maker, device.latest("model"), device.asset.location, criticality]
        peers = len({peer.address for peer in device.peers})
        exposed = [f"{kind.replace('-', ' ')} in the clear" for kind in device.values("cleartext")]
        speaks = [
            " ".join(device.protocols),
            f"{peers}{'+' * (len(device.peers) == MAX_PEERS)} peer{'s' * (peers != 1)}",
            *exposed,
        ]
        table.add_row(
            Text(next(iter(device.addresses), "no address"), "bold"),
            Text(_cell(what, ", ") or "unidentified"),
        )
        table.add_row(Text(device.mac or "no MAC seen", "dim"), Text(_cell(speaks, "; "), "dim"))
    return table


def _cell(value: str | Sequence[str | None] | None, separator: str) -> str:
    return separator.join(
        printable(part) for part in ([value] if isinstance(value, str) else value or []) if part
    )
