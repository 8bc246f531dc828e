"""The hospital's own names, locations and criticality for its devices."""

from collections.abc import Mapping
from dataclasses import replace

from wardwatch.devices.device import Asset, Device

Assets = Mapping[str, Asset]  # by MAC or address
BEHIND_ROUTER = "routed "  # before the address of a row that also has a MAC


def with_asset(device: Device, assets: Assets) -> Device:
    """A row with a MAC matches by address only where no MAC is seen: the address may have moved since."""
    keys = [device.mac] if device.mac else [f"{BEHIND_ROUTER}{device.id}"]
    asset = next((assets[key] for key in keys + device.addresses if key in assets), None)
    return replace(device, asset=asset) if asset else device
