"""Reads the hospital's own spreadsheet of assets."""

import re
from ipaddress import ip_address
from os import PathLike

from wardwatch.devices.assets import BEHIND_ROUTER, Assets
from wardwatch.devices.device import CRITICALITIES, Asset
from wardwatch.errors import InputError
from wardwatch.readers import read_table
from wardwatch.readers.names import columns_by_meaning, listed, name_key

MAX_ASSETS = 500_000
_MAX_CELL = 200
_SPELLINGS = {
    "mac": (
        "mac",
        "macaddress",
        "macaddr",
        "macaddresses",
        "hardwareaddress",
        "physicaladdress",
        "ethernetaddress",
    ),
    "address": ("address", "ip", "ipaddress", "ipaddr", "ipaddresses", "ipv4", "ipv4address"),
    "name": ("name", "devicename", "assetname", "equipmentname", "device", "equipment", "description"),
    "location": ("location", "room", "ward", "department", "area"),
    "criticality": ("criticality", "clinicalcriticality", "risk", "risklevel", "priority"),
}
_CRITICALITY_WORDS = {word: word for word in CRITICALITIES} | {
    "med": "medium",
    "moderate": "medium",
    "normal": "medium",
}
_CRITICALITY_WORDS |= dict.fromkeys(("lifecritical", "lifesupport", "veryhigh"), "critical")
_NOTHING = ("na", "none", "unknown", "tbd", "dhcp", "dynamic", "-", "?")


def read_assets(path: str | PathLike[str]) -> tuple[Assets, list[str]]:
    """The assets, and warnings."""
    table = read_table(path, as_text=True, max_rows=MAX_ASSETS)
    try:
        if table.is_empty():
            raise InputError("the asset list has no rows")
        columns = columns_by_meaning(table.columns, _SPELLINGS, first_wins=True)
        if columns.keys().isdisjoint(("mac", "address")) or columns.keys() <= {"mac", "address"}:
            raise InputError(
                f"expected a column mac or address, and name, location or criticality, but found {listed(table.columns)}"
            )
        assets: dict[str, Asset] = {}
        keyless = 0
        for number, row in enumerate(table.select(**columns).iter_rows(named=True), 1):
            keys, asset = _parse_row(row, number)
            keyless += not keys
            for key in keys:
                if assets.setdefault(key, asset) != asset and not key.startswith(BEHIND_ROUTER):
                    raise InputError(f"row {number} says something else about {key} than an earlier row")
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    warnings = [f"{path}: rows with neither a MAC nor an address were left out: {keyless:,}"] * bool(keyless)
    if any(table[name].str.contains("\ufffd").any() for name in columns.values()):
        warnings.append(f"{path}: some letters could not be read; save the list as CSV UTF-8")
    return assets, warnings


def _parse_row(row: dict[str, str | None], number: int) -> tuple[list[str], Asset]:
    cells = {
        name: " ".join(text[:_MAX_CELL].split())
        for name, text in row.items()
        if text and name_key(text) not in _NOTHING
    }
    try:
        macs = _macs(cells.get("mac", ""))
        addresses = [_address(text) for text in re.split(r"[\s,;]+", cells.get("address", "")) if text]
    except ValueError as error:
        raise InputError(f"row {number}: {error}") from None
    criticality = cells.get("criticality")
    if criticality and name_key(criticality) not in _CRITICALITY_WORDS:
        raise InputError(
            f"row {number}: write the criticality '{criticality}' as one of {', '.join(CRITICALITIES)}"
        )
    asset = Asset(
        cells.get("name"), cells.get("location"), criticality and _CRITICALITY_WORDS[name_key(criticality)]
    )
    return macs + [f"{BEHIND_ROUTER}{address}" if macs else address for address in addresses], asset


def _macs(cell: str) -> list[str]:
    padded = re.sub(r"\b(?=\w:|(?<=:)\w\b)", "0", cell)  # arp on macOS and Solaris drops leading zeros
    digits = re.sub(r"[\s:.,;/-]", "", padded).lower()
    if not re.fullmatch(r"([0-9a-f]{12})*", digits):
        raise ValueError(f"'{cell}' is not a MAC address")
    return [bytes.fromhex(digits[at : at + 12]).hex(":") for at in range(0, len(digits), 12)]


def _address(text: str) -> str:
    try:
        return str(ip_address(re.sub(r"(?<![^.])0+(?=\d+(\.|$))", "", text.partition("/")[0])))
    except ValueError:
        raise ValueError(f"'{text}' is not an IP address") from None
