"""The files that `wardwatch flows` writes."""

from typing import ClassVar

import polars as pl

from wardwatch.errors import InputError
from wardwatch.flows import schema
from wardwatch.logs.format import Format
from wardwatch.logs.harvest import Harvest
from wardwatch.logs.values import dates, mac, port, protocols

_SCHEMA = schema.flow_frame(schema.ClosedFlows.empty()).schema
_NUMBERS = {name: kind for name, kind in _SCHEMA.items() if kind.is_numeric() and name != "flow_schema"}


class FlowFile(Format):
    spellings: ClassVar = dict.fromkeys(_SCHEMA.keys() - {"community_id"}, "")
    needed = ("flow_schema", "start", "protocol", "src_addr", "dst_addr")

    def read(self, cells: pl.DataFrame, harvest: Harvest) -> None:
        """The cells of a Parquet file come with their types."""
        if others := set(cells.select(port("flow_schema")).to_series().unique()) - {None, schema.VERSION}:
            raise InputError(
                f"it has version {max(others)} of the flow schema, and this Wardwatch reads version {schema.VERSION}"
            )
        states = {name: number for number, name in enumerate(schema.STATE_NAMES)}
        flows = cells.select(
            pl.col("src_addr", "dst_addr").cast(pl.String),
            *(_times(cells[name]).rename(name) for name in ("start", "end")),
            *(
                _number(name).cast(kind, strict=False)
                for name, kind in _NUMBERS.items()
                if name != "duration"
            ),
            *(mac(pl.col(name).cast(pl.String)).alias(name) for name in ("src_mac", "dst_mac")),
            protocol=protocols(cells["protocol"].cast(pl.String)),
            mac_changed=pl.col("mac_changed").cast(pl.String).str.to_lowercase() == "true",
            state=pl.col("state").cast(pl.String).replace_strict(states, default=None, return_dtype=pl.UInt8),
        )
        harvest.add_flows(flows.with_columns(end=pl.when(cells["duration"].is_not_null()).then("end")))


def _number(name: str) -> pl.Expr:
    value = pl.col(name).cast(pl.Float64, strict=False)
    return pl.when(value >= 0).then(value).alias(name)


def _times(cells: pl.Series) -> pl.Series:
    return cells.dt.epoch("ns") if cells.dtype == pl.Datetime else dates(cells.cast(pl.String))
