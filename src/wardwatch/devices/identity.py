"""Decides which device each address belongs to. A device is known by its MAC, or behind a router by its address."""

from collections.abc import Collection

import polars as pl

from wardwatch.addresses import within
from wardwatch.capture.packets import NO_MAC
from wardwatch.settings import Settings
from wardwatch.wire import IPV4_MAPPED

# What a device sends from before it has an address.
IS_UNSPECIFIED = pl.col("address").is_in(pl.Series([0, IPV4_MAPPED], dtype=pl.UInt128).implode())
PAIR = ("mac", "address")

_MAX_UNCLAIMED_ADDRESSES = 8  # a MAC that sends from more is forwarding, or forging
_MAX_UNPROVEN_ADDRESSES = 200  # behind one MAC, that neither claim their address nor converse
_MAX_OWN_ADDRESSES_UNHEARD = 2

_address, _stated, _direct, _claimed = map(pl.col, ("address", "stated", "direct", "claimed"))


def owners(
    sightings: pl.DataFrame, settings: Settings, false_claims: Collection[tuple[int, int]]
) -> pl.DataFrame:
    """The sightings of devices, each with its device: `owner` is its MAC, or else `host` is its address."""
    false = pl.DataFrame(list(false_claims), {"address": pl.UInt128, "mac": pl.Int64}, orient="row")
    rows = _without_forgeries(sightings.lazy().join(false.lazy(), on=PAIR, how="anti"))
    inside, on_link = within(_address, settings.inside), pl.col("owner").is_not_null()
    rows = _with_owner(rows, inside).drop_nulls("address")
    at_home = inside | (on_link if settings.home_networks is None else on_link & inside.any().over("owner"))
    # A host seen both on its own link and through a router is one device.
    latest_owner = pl.col("owner").sort_by("last", "owner").drop_nulls().last().over("address")
    return (
        rows.filter(at_home, on_link | ~IS_UNSPECIFIED)
        .with_columns(pl.col("owner").fill_null(latest_owner))
        .with_columns(host=pl.when(~on_link).then("address"))
        .collect(engine="in-memory")
    )


def attribute(rows: pl.DataFrame, owned: pl.DataFrame) -> pl.DataFrame:
    """Give rows with a `mac` and an `address` their device, and leave out those of none."""
    latest = owned.sort("last", "owner").select(*PAIR, "owner", "host")
    by_pair = latest.unique(PAIR, keep="last")
    by_address = latest.filter(~IS_UNSPECIFIED).drop("mac").unique("address", keep="last")
    others = rows.join(by_pair, on=PAIR, how="anti")
    return pl.concat([rows.join(by_pair, on=PAIR), others.join(by_address, on="address")])


def _without_forgeries(rows: pl.LazyFrame) -> pl.LazyFrame:
    proven = pl.col("proven")
    few_others = _address.filter(~proven).n_unique().over("mac") <= _MAX_UNPROVEN_ADDRESSES
    return rows.with_columns(proven.any().over("address")).filter(proven | few_others)


def _with_owner(rows: pl.LazyFrame, inside: pl.Expr) -> pl.LazyFrame:
    rows = rows.with_columns(
        claimed=_stated.any().over(PAIR),
        routed=(~_direct).any().over(PAIR),
        heard_directly=(_direct & ~_stated).any().over(PAIR),
    )
    routed, heard = pl.col("routed"), pl.col("heard_directly")
    link_local = _address // (1 << 118) == 0xFE80 >> 6
    is_ipv4 = _address // (1 << 32) == 0xFFFF
    forwards = (routed & ~heard & ~_claimed & ~link_local).any().over("mac")
    forwards |= _address.filter(~_claimed & is_ipv4).n_unique().over("mac") > _MAX_UNCLAIMED_ADDRESSES
    # A router that answers ARP for the hosts behind it claims addresses whose packets it only forwards.
    proxied = (
        (routed | (~inside & routed.any().over("mac")))
        & ~heard
        & (_address.filter(_claimed & is_ipv4).n_unique().over("mac") > _MAX_OWN_ADDRESSES_UNHEARD)
    )
    own = pl.when(_claimed).then(~proxied).otherwise(link_local | IS_UNSPECIFIED | (heard & ~forwards))
    return rows.with_columns(owner=pl.when(own.fill_null(False) & (pl.col("mac") != NO_MAC)).then("mac"))
