"""Lays records out in the tables that the meter and the inspector hand on."""

import numpy as np
import polars as pl

from wardwatch.capture.packets import ARP, NO_MAC, SECOND, TCP
from wardwatch.flows import schema
from wardwatch.flows.inspector import Messages
from wardwatch.flows.statistics import CLOSED_SIDE
from wardwatch.kernels import Table
from wardwatch.logs.harvest import optional
from wardwatch.protocols.messages import MESSAGE

_SIDES = ("src", "dst")
_BLOCK_ROWS = 4096  # that stay in the cache while each of their fields is written


def table_of(frame: pl.DataFrame, row: np.dtype, prefix: str = "") -> Table:
    """A field that is null or has no column is zero, or NaN. A count that is too large for its field fills it."""
    table, fields = np.zeros(frame.height, row), {}
    for name in row.names or ():
        column, field = frame.get_column(prefix + name, default=None), row[name]
        if column is None or column.null_count() == len(column):
            if field.kind == "f":
                fields[name] = np.broadcast_to(np.float32(np.nan), frame.height)
        elif field.kind == "f":
            fields[name] = column.cast(pl.Float32).to_numpy()
        else:
            values = (column.fill_null(strategy="zero") if column.has_nulls() else column).to_numpy()
            overflows = field.kind == "u" and values.max() > np.iinfo(field).max
            fields[name] = values.clip(0, np.iinfo(field).max) if overflows else values
    targets = [(table[name], values) for name, values in fields.items()]
    for start in range(0, frame.height, _BLOCK_ROWS):
        for target, values in targets:
            target[start : start + _BLOCK_ROWS] = values[start : start + _BLOCK_ROWS]
    return table


def closed_flows(flows: pl.DataFrame) -> schema.ClosedFlows:
    """From completed records."""
    length = pl.col("end") - pl.col("start")
    flows = flows.with_columns(
        pl.col("end").fill_null(pl.col("start")),
        pl.col("src_mac", "dst_mac").fill_null(NO_MAC),
        duration=length / SECOND,
        tick=pl.col("at") // SECOND,
        last_tick=(pl.col("at") + length.fill_null(0)) // SECOND,
        lacking=_lacking(flows),
    )
    return schema.ClosedFlows(
        table_of(flows, schema.LOGGED_FLOW), *(table_of(flows, CLOSED_SIDE, f"{side}_") for side in _SIDES)
    )


def _lacking(flows: pl.DataFrame) -> pl.Expr:
    """A column that does not apply to a flow is not lacking."""
    is_tcp = (pl.col("protocol") == TCP) & pl.col("has_ports")
    bits = [
        (optional(flows, "src_size_min").is_null() & optional(flows, "dst_size_min").is_null())
        * schema.FIGURES_BIT
    ]
    for name, bit in schema.LACKING_BITS.items():
        if bit != schema.FIGURES_BIT:
            lacks = optional(flows, "end" if name == "duration" else name).is_null()
            if name.endswith(("_count", "_flags", "_retransmissions", "_missing_bytes", "_window")):
                lacks &= is_tcp
            if name.endswith(("_ttl_min", "_ttl_max", "_window")):
                lacks &= pl.col(f"{name[:3]}_packets").ne_missing(0) & (pl.col("protocol") != ARP)
            bits.append(lacks.cast(pl.Int64) * bit)
    return pl.sum_horizontal(bits)


def messages_of(notes: pl.DataFrame) -> Messages:
    """From records with a `tick`."""
    macs = (optional(notes, name).fill_null(NO_MAC) for name in ("src_mac", "dst_mac"))
    text = b"\n" * notes.height
    if "text" in notes.columns:
        text = notes["text"].fill_null("").str.join("\n").cast(pl.Binary).item() + b"\n"
    return Messages(table_of(notes.with_columns(*macs, time="start"), MESSAGE), np.frombuffer(text, np.uint8))
