"""Evidence of which MAC has which address."""

import polars as pl

from wardwatch.capture.packets import NO_MAC
from wardwatch.flows.traffic import Traffic
from wardwatch.protocols.messages import Kind

# A packet that still has the TTL which systems start with has passed no router, so its MAC is its sender's.
_INITIAL_TTLS = [1, 2, 4, 32, 64, 128, 255]
IS_DIRECT = pl.col("value").is_in(_INITIAL_TTLS) & (pl.col("mac") != NO_MAC)


def bindings(traffic: Traffic) -> pl.LazyFrame:
    """Claims, leases and sightings, each with its `address` and `mac`. Changed paths have only their sender's MAC."""
    kind = pl.col("kind")
    stated = (kind == Kind.CLAIM.value) | (kind == Kind.LEASE.value)
    return traffic.messages(Kind.CLAIM, Kind.LEASE, Kind.SIGHTING, Kind.MAC_CHANGE, Kind.RELAY).with_columns(
        address=pl.when(stated).then("address").when(kind == Kind.SIGHTING.value).then("src"),
        mac=pl.when(stated).then("mac").otherwise("src_mac"),
    )
