"""The devices of a network, from who claims which address and who is seen speaking."""

from collections.abc import Collection
from dataclasses import dataclass

import polars as pl

from wardwatch.addresses import address_text, mac_text, within
from wardwatch.capture.packets import NO_MAC
from wardwatch.devices.bindings import IS_DIRECT, bindings
from wardwatch.flows.traffic import Traffic
from wardwatch.grouping import key_of
from wardwatch.protocols.messages import App, Kind
from wardwatch.settings import Settings
from wardwatch.wire import IPV4_MAPPED

MAX_BINDINGS = 300_000
MAX_ADDRESSES_PER_DEVICE = 32
_MAX_UNCLAIMED_ADDRESSES = 8  # a MAC that sends from more is forwarding, or forging
_MAX_UNPROVEN_ADDRESSES = 200  # behind one MAC, that neither claim their address nor converse
_KEY = ["mac", "address", "app", "stated", "direct", "proven"]


@dataclass(frozen=True)
class Device:
    mac: str | None
    addresses: list[str]
    protocols: list[str]
    first_seen: int
    last_seen: int


class Inventory:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._parts: list[pl.DataFrame] = []
        self.evicted = 0

    def advance(self, traffic: Traffic) -> None:
        stated, direct = pl.col("kind") != Kind.SIGHTING.value, pl.col("direct")
        rows = (
            bindings(traffic)
            .with_columns(
                stated=stated,
                proven=stated | (pl.col("code") == 1),
                direct=stated | IS_DIRECT,
                app=pl.when(stated).then(0).otherwise("app"),
            )
            # Of the peers beyond a router, only the fact that the MAC forwards is kept.
            .with_columns(pl.when(direct | within(pl.col("address"), self._settings.inside)).then("address"))
        )
        self._parts.append(_merged(rows).collect(engine="in-memory"))
        if sum(part.height for part in self._parts) > 2 * MAX_BINDINGS:
            self._compact()

    def devices(self, false_claims: Collection[tuple[int, int]] = ()) -> list[Device]:
        self._compact()
        rows = self._resolve(self._parts[0], false_claims)
        addresses = pl.col("address").filter(~pl.col("address").is_in(_unspecified())).unique().sort()
        devices = rows.group_by("mac", pl.when(pl.col("mac").is_null()).then("address").alias("host")).agg(
            addresses.head(MAX_ADDRESSES_PER_DEVICE),
            pl.col("app").filter(pl.col("app") != App.UNKNOWN.value).unique(),
            pl.col("first").min(),
            pl.col("last").max(),
        )
        return [
            Device(
                None if mac is None else mac_text(mac),
                [address_text(number) for number in numbers],
                sorted(App(app).name.lower() for app in apps),
                first,
                last,
            )
            for mac, _, numbers, apps, first, last in devices.sort(
                pl.col("address").list.first(), "mac", nulls_last=True
            ).iter_rows()
        ]

    def _resolve(self, rows: pl.DataFrame, false_claims: Collection[tuple[int, int]]) -> pl.DataFrame:
        """The rows about devices, with `mac` null where the MAC in the packets was a router's."""
        pair, address = ("mac", "address"), pl.col("address")
        stated, direct = pl.col("stated"), pl.col("direct")
        false = pl.DataFrame(list(false_claims), {"address": pl.UInt128, "mac": pl.Int64}, orient="row")
        rows = rows.join(false, on=pair, how="anti")
        proven = pl.col("proven").any().over("address")
        rows = rows.with_columns(proven=proven)
        rows = rows.filter(
            pl.col("proven")
            | (address.filter(~pl.col("proven")).n_unique().over("mac") <= _MAX_UNPROVEN_ADDRESSES)
        )
        # A router that answers ARP for the hosts behind it claims addresses whose packets it only forwards.
        rows = rows.with_columns(claimed=stated.any().over(pair), forwarded=(~direct).any().over(pair))
        rows = rows.with_columns(unclaimed=address.filter(~pl.col("claimed")).n_unique().over("mac"))
        forwards = (pl.col("forwarded") & ~pl.col("claimed")).any().over("mac")
        forwards |= pl.col("unclaimed") > _MAX_UNCLAIMED_ADDRESSES
        proxied = pl.col("forwarded") & ~(direct & ~stated).any().over(pair)
        proxied &= address.filter(pl.col("claimed")).n_unique().over("mac") > 2
        link_local = address // (1 << 118) == 0xFE80 >> 6
        own = pl.when("claimed").then(~proxied).otherwise(direct.any().over(pair) & (~forwards | link_local))
        rows = rows.with_columns(pl.when(own & (pl.col("mac") != NO_MAC)).then("mac")).drop_nulls("address")
        inside, on_link = within(address, self._settings.inside), pl.col("mac").is_not_null()
        at_home = (
            inside | on_link
            if self._settings.home_networks is None
            else inside.any().over("mac") & (inside | on_link)
        )
        # A host seen both on its own link and through a router is one device.
        known_mac = pl.col("mac").sort_by("last", "mac").drop_nulls().last().over("address")
        return rows.filter(at_home).with_columns(pl.col("mac").fill_null(known_mac))

    def _compact(self) -> None:
        merged = _merged(pl.concat(self._parts).lazy()).collect(engine="in-memory")
        if merged.height > MAX_BINDINGS:
            self.evicted += merged.height - MAX_BINDINGS
            merged = merged.sort("stated", "last").tail(MAX_BINDINGS)
        self._parts = [merged]


def _merged(rows: pl.LazyFrame) -> pl.LazyFrame:
    return rows.group_by(key_of(*_KEY).alias("key")).agg(
        pl.col(_KEY).first(), pl.col("first").min(), pl.col("last").max()
    )


def _unspecified() -> pl.Series:
    """What a device sends from before it has an address."""
    return pl.Series([0, IPV4_MAPPED], dtype=pl.UInt128).implode()
