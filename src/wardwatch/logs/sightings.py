"""Tells the inventory who spoke, by the inspector's rules as far as a log allows."""

import numpy as np
import polars as pl

from wardwatch.capture.packets import ARP, NO_MAC, is_ipv4
from wardwatch.flows.inspection import SIGHTING_EVERY_TICKS
from wardwatch.flows.state import State
from wardwatch.kernels import Int, Record, Table, inline, kernel, record
from wardwatch.protocols.last_times import LAST_TIME, LAST_TIME_SLOTS, is_due
from wardwatch.protocols.messages import Kind
from wardwatch.wire import mix

ORDINARY_TTL = 64
_SPOKEN_PACKETS = 4  # the made-up sender of a flood sends fewer
_SENDER, _SENDER_SLOTS = record(address="i8", packets="i8"), 1 << 8
_SIGHTING = record(
    tick="i8", start="i8", src_high="i8", src_low="i8", src_mac="i8", value="i8", code="u2", app="u1"
)


class Sightings:
    def __init__(self) -> None:
        self._told, self._senders = np.zeros(LAST_TIME_SLOTS, LAST_TIME), np.zeros(_SENDER_SLOTS, _SENDER)

    def of(self, activity: Table, slices: pl.DataFrame) -> pl.DataFrame:
        """As records. `slices` are the same rows, with the `app` and the TTLs that the log gives."""
        details = slices.select(pl.col("app", "src_ttl", "dst_ttl").fill_null(0).cast(pl.Int64))
        apps, src_ttls, dst_ttls = (column.to_numpy(writable=True) for column in details)
        seen = np.empty(2 * len(activity), _SIGHTING)
        seen = seen[: _find(activity, apps, (src_ttls, dst_ttls), self._told, self._senders, seen)]
        rows = pl.DataFrame({name: seen[name] for name in _SIGHTING.names or ()})
        return rows.with_columns(kind=pl.lit(Kind.SIGHTING.value, pl.UInt8))


@kernel
def _find(
    activity: Table, apps: Table, ttls: tuple[Table, Table], told: Table, senders: Table, seen: Table
) -> int:
    count = 0
    for place in range(len(activity)):
        row, app = activity[place], apps[place]
        answered = row.state != State.UNANSWERED.value and row.src_spoke
        converses = row.state == State.ANSWERED.value or row.state >= State.ESTABLISHED.value
        evident = row.to_group or row.protocol == ARP or app != 0 or not row.is_new
        for side in range(2):
            source = row.src_high, row.src_low, row.src_mac, row.src_packets, row.src_payload
            destination = row.dst_high, row.dst_low, row.dst_mac, row.dst_packets, row.dst_payload
            high, low, mac, packets, payload = destination if side else source
            address, proven = mix(mix(0, high), low), answered and (converses or side == 1)
            if not packets or not (
                proven or evident or (converses and payload > 0) or _recurs(senders, address, packets)
            ):
                continue
            ttl = ttls[side][place] or ORDINARY_TTL * _stays_on_link(row)
            mac = mac if ttl else NO_MAC
            if is_due(
                told, mix(mix(address, mac), app << 9 | ttl << 1 | proven), row.tick, SIGHTING_EVERY_TICKS
            ):
                sighting = seen[count]
                sighting.tick, sighting.start, sighting.app = row.tick, row.first, app
                sighting.src_high, sighting.src_low, sighting.src_mac = high, low, mac
                sighting.value, sighting.code = ttl, proven
                count += 1
    return count


@inline
def _recurs(senders: Table, address: Int, packets: Int) -> bool:
    sender = senders[address & (len(senders) - 1)]
    sender.packets = packets + (sender.packets if sender.address == address else 0)
    sender.address = address
    return sender.packets >= _SPOKEN_PACKETS


@inline
def _stays_on_link(row: Record) -> bool:
    """With no TTL to tell by, this is what makes a MAC its address's own."""
    alike = is_ipv4(row.src_high, row.src_low) and row.src_low >> 8 == row.dst_low >> 8
    return alike or row.to_group or row.protocol == ARP
