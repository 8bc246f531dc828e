"""Spreads each flow of a log evenly over its duration, as the rows of activity that the meter would have reported.

Taken as one row, a day of telemetry would look like a flood followed by silence.
"""

import numpy as np
import polars as pl

from wardwatch.capture.packets import FIN, ICMP, ICMPV6, NO_MAC, RST, SECOND, SYN, TCP, UDP
from wardwatch.flows.state import MAX_OPEN_FLOWS, State
from wardwatch.kernels import Table
from wardwatch.wire import ADDRESSES

# Flows whose pace a detector of floods weighs are cut as finely as the meter reports. For others, the baseline's
# five minutes need no more than this.
_FINE_STEP, _COARSE_STEP = 2 * SECOND, 150 * SECOND
# A slow flow needs fewer: so many packets make no flood. For TCP they are the retries of one honest attempt.
_FEWEST_IN_SLICE, _MOST_IN_SLICE, _SLICES_WANTED = 3, 24, 100
_PACKETS_PER_ANSWER = 100
_OPEN_FOR_A_WHILE = 10 * SECOND  # a longer connection is seen open before it is seen closed
_FIRST_PAYLOAD_BYTES = 256  # a connection's first exchange comes at once, however long it then idles
_COUNTS = [f"{side}_{name}" for side in ("src", "dst") for name in ("packets", "bytes", "payload")]


class OpenFlows:
    """Flows of which some slices are still to come."""

    def __init__(self) -> None:
        self._flows = pl.DataFrame(schema=dict.fromkeys(("at", "step", "slices", "done"), pl.Int64))
        self.evicted = 0

    def add(self, flows: pl.DataFrame) -> None:
        """Completed records."""
        excess = self._flows.height - MAX_OPEN_FLOWS
        if excess > 0:
            self.evicted += excess
            self._flows = self._flows.tail(MAX_OPEN_FLOWS)
        new = _planned(flows)
        self._flows = pl.concat([self._flows, new], rechunk=True) if self._flows.height else new

    def last_tick(self) -> int:
        return int(
            self._flows.select(
                ((pl.col("at") + pl.col("step") * (pl.col("slices") - 1)) // SECOND).max()
            ).item()
            or 0
        )

    def due(self, tick: int) -> Table:
        """How many slices of each flow fall in or before a tick."""
        at, step, slices, done = (self._flows[name].to_numpy() for name in ("at", "step", "slices", "done"))
        return (((tick + 1) * SECOND - 1 - at) // step + 1).clip(done, slices) - done

    def take(self, due: Table) -> pl.DataFrame:
        """Those slices, in the order of their ticks. They have the columns of activity, and `app`."""
        flows, rows = self._flows, np.repeat(np.arange(len(due)), due)
        at, step, done = (flows[name].to_numpy() for name in ("at", "step", "done"))
        places = np.arange(len(rows)) - (np.cumsum(due) - due - done)[rows]
        order = np.argsort((at[rows] + step[rows] * places) // SECOND, kind="stable")
        self._flows = flows.with_columns(done=done + due).filter(pl.col("done") < pl.col("slices"))
        return _slices(flows[rows[order]].with_columns(place=places[order]))


def _planned(flows: pl.DataFrame) -> pl.DataFrame:
    sent, returned, state = pl.col("src_likely_packets"), pl.col("dst_likely_packets"), pl.col("likely_state")
    protocol, length = pl.col("protocol"), (pl.col("end") - pl.col("start")).fill_null(0)
    packets = pl.max_horizontal(sent, returned)
    one_sided = (protocol == UDP) & ((sent == 0) | (sent > _PACKETS_PER_ANSWER * returned))
    is_paced = (
        one_sided | protocol.is_in([ICMP, ICMPV6]) | ((protocol == TCP) & (state <= State.HALF_OPEN.value))
    )
    coarse = pl.min_horizontal(packets, length // _COARSE_STEP + 1 + (length >= _OPEN_FOR_A_WHILE))
    in_slice = (
        pl.when(protocol != TCP)
        .then(packets // _SLICES_WANTED)
        .fill_null(0)
        .clip(_FEWEST_IN_SLICE, _MOST_IN_SLICE)
    )
    fine = pl.min_horizontal(-(-packets // in_slice), length // _FINE_STEP + 1)
    slices = pl.max_horizontal(pl.when(is_paced & ~pl.col("to_group")).then(fine).otherwise(coarse), 1)
    return (
        flows.lazy()
        .select(
            *("at", "start", *ADDRESSES, "src_port", "dst_port", "has_ports", "to_group"),
            pl.col("protocol").cast(pl.UInt16),
            pl.col("app").fill_null(0).cast(pl.UInt8),
            pl.col("src_mac", "dst_mac").fill_null(NO_MAC),
            *(
                pl.col(name.replace("_", "_likely_")).alias(name)
                for name in (*_COUNTS, "src_flags", "dst_flags")
            ),
            *(
                pl.coalesce(f"{side}_ttl_max", f"{side}_ttl").cast(pl.Int64).alias(f"{side}_ttl")
                for side in ("src", "dst")
            ),
            state=state,
            end=pl.col("start") + length,
            slices=slices,
            step=pl.when(slices > 1).then(length // (slices - 1)).otherwise(length).clip(1),
            done=pl.lit(0, pl.Int64),
        )
        .collect(engine="in-memory")
    )


def _slices(flows: pl.DataFrame) -> pl.DataFrame:
    place, slices, state = pl.col("place"), pl.col("slices"), pl.col("state")
    offset, is_new = pl.col("step") * place, place == 0
    still_open = (place < slices - 1) & (state > State.ESTABLISHED.value)

    def share(name: str) -> pl.Expr:
        """The first slices take what does not divide."""
        total = pl.col(name)
        even = total // slices + (place < total % slices)
        if name.endswith("payload"):
            even = pl.max_horizontal(even, is_new * total.clip(upper_bound=_FIRST_PAYLOAD_BYTES))
        return even.alias(name)

    flags = pl.col("src_flags", "dst_flags")
    sent_syn, gave_up = ((pl.col("src_flags") & bit) != 0 for bit in (SYN, RST))
    syns = (
        pl.when(state <= State.HALF_OPEN.value)
        .then((share("src_packets") - gave_up).clip(is_new.cast(pl.Int64)))
        .otherwise(is_new)
    )
    return (
        flows.lazy()
        .with_columns(
            *map(share, _COUNTS),
            pl.when(still_open).then(flags & (0xFF ^ FIN ^ RST)).otherwise(flags),
            tick=(pl.col("at") + offset) // SECOND,
            first=pl.col("start") + offset,
            last=pl.min_horizontal(pl.col("start") + offset + pl.col("step"), "end"),
            state=pl.when(still_open).then(State.ESTABLISHED.value).otherwise(state),
            src_syns=sent_syn * syns,
            src_spoke=pl.col("src_packets") > 0,
            is_new=is_new,
        )
        .collect(engine="in-memory")
    )
