"""Sums traffic into one row for each hour of each relation: one end's dealings with one peer on one service."""

import polars as pl

from wardwatch.capture.packets import TCP
from wardwatch.devices.contacts import contacts, outside_names, service_of
from wardwatch.devices.identity import IS_UNSPECIFIED
from wardwatch.flows.state import State
from wardwatch.flows.traffic import Traffic
from wardwatch.grouping import key_of
from wardwatch.protocols.domains import registered_domains
from wardwatch.protocols.messages import Kind
from wardwatch.settings import Settings
from wardwatch.tally import Tally

SLOT_TICKS, SLOTS_PER_HOUR = 300, 12
HOUR_TICKS = SLOT_TICKS * SLOTS_PER_HOUR
MAX_SLOT_ROWS, MAX_NAMES = 400_000, 200_000
_WORTH_TAKING = 100_000  # rows

RELATION = ("mac", "address", "peer_mac", "peer", "service", "outgoing")
AMOUNTS = ("sent", "packets", "flows", "publishes")  # each also has its peak in one slot


class Hours:
    """An hour's row has `first`, `last`, the amounts and their peaks, and `slots`: a bit for each active slot."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._slots = Tally((*RELATION, "to_group", "slot"), (*AMOUNTS, "replies"), cap=MAX_SLOT_ROWS)
        self._names = Tally(("peer", "host_name"), cap=MAX_NAMES)
        self._hour = self._pending = 0

    @property
    def evicted(self) -> int:
        return self._slots.evicted + self._names.evicted

    def advance(self, traffic: Traffic) -> pl.DataFrame | None:
        """From time to time, returns the hours that are over."""
        slot = (pl.col("tick") // SLOT_TICKS).alias("slot")
        replied = (pl.col("state") == State.ANSWERED.value) | (pl.col("state") >= State.ESTABLISHED.value)
        self._slots.add(
            contacts(traffic, self._settings)
            .filter(~IS_UNSPECIFIED)
            .with_columns(slot, publishes=0, replies=replied)
        )
        self._slots.add(
            traffic.messages(Kind.MQTT_PUBLISH).with_columns(
                slot,
                *(pl.lit(0).alias(name) for name in ("sent", "packets", "flows", "replies")),
                mac="src_mac",
                address="src",
                peer_mac="dst_mac",
                peer="dst",
                service=service_of(pl.lit(TCP), pl.col("dst_port")),
                outgoing=True,
                to_group=False,
                publishes="value",
            )
        )
        self._names.add(outside_names(traffic, self._settings))
        self._pending += traffic.activity.height
        hour = traffic.tick // HOUR_TICKS
        if hour <= self._hour or self._pending < _WORTH_TAKING:
            return None
        self._hour, self._pending = hour, 0
        return self._summed(self._slots.take(pl.col("slot") // SLOTS_PER_HOUR < hour))

    def unfinished(self) -> pl.DataFrame:
        """The hours that `advance` has not returned yet."""
        return self._summed(self._slots.rows())

    def forget(self, before: int) -> None:
        """The names stay, as a device may use an address for as long as it runs."""
        self._slots.forget(before)

    def _summed(self, slots: pl.DataFrame) -> pl.DataFrame:
        rows = slots.with_columns(
            hour=pl.col("slot") // SLOTS_PER_HOUR,
            slots=pl.lit(pl.Series([1 << n for n in range(SLOTS_PER_HOUR)])).gather(
                pl.col("slot") % SLOTS_PER_HOUR
            ),
        )
        hours = rows.group_by(key_of(*RELATION, "hour").alias("key")).agg(
            pl.col(*RELATION, "hour").first(),
            pl.col("to_group").any(),
            pl.col("first").min(),
            pl.col("last").max(),
            pl.col("slots").bitwise_or(),
            pl.col(*AMOUNTS, "replies").sum(),
            pl.col(AMOUNTS).max().name.prefix("peak_"),
        )
        return self.named(hours).drop("key")

    def named(self, hours: pl.DataFrame) -> pl.DataFrame:
        """Adds the `host_name` that a peer was last looked up by, and its registered `domain`."""
        names = self._names.rows().sort("first", "host_name")
        names = names.select(
            "peer", "host_name", domain=registered_domains(names["host_name"]), named="first"
        )
        known = pl.col("peer").is_in(names["peer"].implode())
        named = hours.filter(known).sort("last")
        named = named.join_asof(names, left_on="last", right_on="named", by="peer", check_sortedness=False)
        return pl.concat([named.drop("named"), hours.filter(~known)], how="diagonal")
