"""Tells which learned device a MAC and an address are."""

from dataclasses import dataclass
from ipaddress import ip_address

import polars as pl

from wardwatch.addresses import address_number
from wardwatch.devices.device import Device

_MAC_MARK = 0xFFFE << 112  # in no address that a host could have


def device_key(device: Device) -> int:
    """A device as one number, which can stand in a column of addresses."""
    if device.mac:
        return _MAC_MARK | int(device.mac.replace(":", ""), 16)
    return address_number(ip_address(device.id))


@dataclass(frozen=True)
class Roster:
    macs: pl.DataFrame  # mac, device: those that send nobody's packets but their own
    addresses: pl.DataFrame  # address, device: who had it last

    def owners(self) -> pl.DataFrame:
        """Each `address` whose holder is known by its `mac`."""
        mark = pl.lit(_MAC_MARK, pl.UInt128)
        return self.addresses.filter(pl.col("device") >= mark).select(
            "address", mac=(pl.col("device") - mark).cast(pl.Int64)
        )

    def owner_of(self, rows: pl.DataFrame) -> pl.Series:
        """The device at a relation's own end, or else at its peer's."""
        return self.identify(rows, "mac", "address").fill_null(self.identify(rows, "peer_mac", "peer"))

    def identify(
        self, rows: pl.DataFrame, mac: str, address: str, claims: pl.DataFrame | None = None
    ) -> pl.Series:
        """Null for a stranger. By its MAC; failing that by its address, unless `claims` show it has a new holder."""
        ends = rows.select(mac=mac, address=address)
        by_mac = ends.join(self.macs, on="mac", how="left", maintain_order="left")["device"]
        by_address = ends.join(self.addresses, on="address", how="left", maintain_order="left")["device"]
        if claims is not None:
            claimed = ends.join(claims, on=("mac", "address"), how="left", maintain_order="left")["first"]
            own_mac = pl.lit(_MAC_MARK, pl.UInt128) + pl.lit(ends["mac"].clip(0).cast(pl.UInt128))
            taken_over = (
                (claimed <= rows["last"]).fill_null(False)
                & (by_address != own_mac)
                & (by_address >= pl.lit(_MAC_MARK, pl.UInt128))
            )
            by_address = pl.select(pl.when(~taken_over).then(by_address)).to_series()
        return by_mac.fill_null(by_address)


def roster_of(devices: list[Device], hours: pl.DataFrame) -> Roster:
    held = [
        (address_number(ip_address(fact.value)), device_key(device), fact.last_seen)
        for device in devices
        for fact in device.facts
        if fact.name == "address"
    ]
    addresses = pl.DataFrame(
        held, {"address": pl.UInt128, "device": pl.UInt128, "last": pl.Int64}, orient="row"
    )
    owners = [(int(device.mac.replace(":", ""), 16), device_key(device)) for device in devices if device.mac]
    macs = pl.DataFrame(owners, {"mac": pl.Int64, "device": pl.UInt128}, orient="row")
    spoke = hours.filter(pl.col("replies") > 0, ~pl.col("to_group"))
    pairs = pl.concat([spoke.select("mac", "address"), spoke.select(mac="peer_mac", address="peer")]).unique()
    foreign = pairs.join(macs, on="mac").join(addresses, on=("device", "address"), how="anti")
    routers = foreign.filter(pl.col("address") % (1 << 32) != 0)
    latest = addresses.sort("last", "device").unique("address", keep="last").drop("last")
    return Roster(macs.join(routers, on="mac", how="anti"), latest)
