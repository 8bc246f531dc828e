"""How much each device sent and received in each hour."""

import time

import polars as pl
from sqlalchemy import ColumnElement, Connection, Select, select

from wardwatch.devices.contacts import VOLUMES
from wardwatch.store import rows, tables
from wardwatch.store.words import storable

TOTALS = {"device": pl.String} | dict.fromkeys(("hour", "first", "last", *VOLUMES), pl.Int64)
_KEY = ("device", "hour")
_table = tables.hourly_totals


def load_hourly_totals(
    connection: Connection, network: str, hours: range = range(1 << 40), device: str | None = None
) -> pl.DataFrame:
    query = _query(network, _table.c.hour.between(hours.start, hours.stop - 1))
    query = query if device is None else query.where(_table.c.device == storable(device))
    return pl.DataFrame(list(map(tuple, connection.execute(query))), TOTALS, orient="row")


def save_hourly_totals(connection: Connection, network: str, totals: pl.DataFrame) -> None:
    """Where new totals overlap stored ones in time they are of the same traffic, and the fuller count stands."""
    totals = totals.group_by(_KEY).agg(pl.min("first"), pl.max("last"), pl.col(VOLUMES).sum())
    # A sensor brings an hour of many devices, and a scan perhaps months of a few.
    few, many = sorted(_KEY, key=lambda name: totals[name].n_unique())
    found = [
        tuple(row)
        for one, others in totals.group_by(few).agg(many).iter_rows()
        for row in rows.rows_among(connection, _query(network, _table.c[few] == one), _table.c[many], others)
    ]
    overlaps = totals.join(pl.DataFrame(found, TOTALS, orient="row"), on=_KEY, suffix="_stored").filter(
        pl.col("first") <= pl.col("last_stored"), pl.col("last") >= pl.col("first_stored")
    )
    fuller = pl.col("packets") > pl.col("packets_stored").sum().over(_KEY)
    replaced = overlaps.filter(fuller).select(*_KEY, first="first_stored", network=pl.lit(network))
    rows.remove(connection, _table, replaced.to_dicts())
    added = totals.join(overlaps.filter(~fuller), on=_KEY, how="anti")
    for part in added.with_columns(network=pl.lit(network), stored=int(time.time())).iter_slices():
        rows.add(connection, _table, part.to_dicts())


def move_hourly_totals(connection: Connection, network: str, device: str, to: str) -> None:
    moved = load_hourly_totals(connection, network, device=device).with_columns(device=pl.lit(to))
    rows.remove(connection, _table, [{"network": network, "device": device}])
    save_hourly_totals(connection, network, moved)


def _query(network: str, *conditions: ColumnElement[bool]) -> Select[*tuple[object, ...]]:
    return select(*(_table.c[name] for name in TOTALS)).where(_table.c.network == network, *conditions)
