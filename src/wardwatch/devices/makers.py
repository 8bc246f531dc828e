"""Who made a device, from the IEEE's register of MAC prefixes."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import aiooui

_SHARED_BLOCKS = ("IEEE Registration Authority", "Private")  # the register does not say whose these are


def maker_of(mac: str) -> str | None:
    if is_made_up(mac):
        return None
    if not aiooui.is_loaded():
        with ThreadPoolExecutor(1) as thread:  # the caller may have an event loop of its own
            thread.submit(asyncio.run, aiooui.async_load()).result()
    maker = aiooui.get_vendor(mac)
    return None if maker in _SHARED_BLOCKS else maker


def is_made_up(mac: str) -> bool:
    """Whether the MAC is locally administered, as those are that phones pick at random."""
    return bool(int(mac[:2], 16) & 2)
