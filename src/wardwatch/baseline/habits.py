"""Each device's habits, worked out from the hours that it was watched."""

from dataclasses import dataclass

import polars as pl

from wardwatch.addresses import within
from wardwatch.baseline.hours import AMOUNTS, SLOTS_PER_HOUR
from wardwatch.baseline.roster import Roster
from wardwatch.settings import Settings

USUAL = [f"usual_{name}" for amount in AMOUNTS for name in (amount, f"peak_{amount}")]
SERVICE = ("device", "service", "outgoing")

_ROTATING_NETWORKS = 3  # a cloud service seen in this many networks will turn up in others
_LITTLE_HISTORY_HOURS, _MORE_HISTORY = 12, 4


def with_parties(
    hours: pl.DataFrame, roster: Roster, settings: Settings, claims: pl.DataFrame | None = None
) -> pl.DataFrame:
    """The rows of known devices, each with its `device`, and its peer as a `party`.

    A party is a device whatever its address, another address inside, or a small network outside.
    """
    rows = hours.with_columns(device=roster.identify(hours, "mac", "address", claims)).drop_nulls("device")
    peer, known = pl.col("peer"), pl.col("peer_device")
    network = (
        pl.when(peer // (1 << 32) == 0xFFFF).then(peer // 256 * 256).otherwise(peer // (1 << 80) * (1 << 80))
    )
    return (
        rows.with_columns(peer_device=roster.identify(rows, "peer_mac", "peer", claims))
        .with_columns(inside=known.is_not_null() | within(peer, settings.inside) | pl.col("to_group"))
        .with_columns(party=pl.coalesce(known, pl.when("inside").then(peer).otherwise(network)))
    )


@dataclass(frozen=True)
class Habits:
    devices: pl.DataFrame  # device, hours active, and the most that it did on any service
    services: (
        pl.DataFrame
    )  # device, service, outgoing, the most that it did there, and whether its peers rotate
    parties: pl.DataFrame  # device, party
    domains: pl.DataFrame  # device, domain

    def lent(self, kinds: pl.DataFrame) -> "Habits":
        """A device with little history also gets the habits of those of its `kind` that have much more."""
        members = self.devices.select("device", "hours").join(kinds, on="device")
        poor = members.filter(pl.col("hours") < _LITTLE_HISTORY_HOURS)
        rich = members.filter(pl.col("hours") >= _LITTLE_HISTORY_HOURS).sort(
            "hours", "device", descending=True
        )
        loans = poor.join(rich.group_by("kind").head(10), on="kind", suffix="_lender")
        loans = loans.filter(pl.col("hours_lender") >= _MORE_HISTORY * pl.col("hours"))
        loans = loans.select(borrower="device", device="device_lender")

        def with_loans(table: pl.DataFrame, *keys: str) -> pl.DataFrame:
            borrowed = table.join(loans, on="device").with_columns(device="borrower").drop("borrower")
            return pl.concat([table, borrowed]).group_by(keys).agg(pl.all().max())

        return Habits(
            with_loans(self.devices.drop("hours"), "device").join(
                self.devices.select("device", "hours"), on="device"
            ),
            with_loans(self.services, *SERVICE),
            with_loans(self.parties, "device", "party"),
            with_loans(self.domains, "device", "domain"),
        )


def habits_of(rows: pl.DataFrame) -> Habits:
    """From hours with their parties."""
    most = [pl.col(name.removeprefix("usual_")).max().alias(name) for name in USUAL]
    # That someone knocked at a closed port does not make the port usual.
    used = rows.filter(pl.col("outgoing") | (pl.col("replies") > 0) | (pl.col("service") // 65536 != 6))
    services = used.group_by(SERVICE).agg(
        *most,
        usual_slots=pl.col("slots").bitwise_count_ones().max().clip(upper_bound=SLOTS_PER_HOUR),
        rotates=pl.col("party").filter(~pl.col("inside")).n_unique() >= _ROTATING_NETWORKS,
    )
    return Habits(
        rows.group_by("device").agg(*most, hours=pl.col("hour").n_unique()),
        services,
        used.select("device", "party").unique(),
        used.filter(~pl.col("inside")).select("device", "domain").drop_nulls().unique(),
    )
