"""Copies a SQLite store into PostgreSQL, beside whatever that already holds."""

import secrets
from collections import Counter
from collections.abc import Iterator
from typing import Any

import polars as pl
from sqlalchemy import Connection, MetaData, Table, func, select
from sqlalchemy.dialects.postgresql import insert

from wardwatch.store import rows, tables
from wardwatch.store.decisions import note_lesson
from wardwatch.store.derived import networks, work_out_again
from wardwatch.store.devices import load_devices, save_devices
from wardwatch.store.incidents import CHANGES
from wardwatch.store.totals import load_hourly_totals, save_hourly_totals

_AT_ONCE = 2000
_NOT_COPIED = ("alembic_version", "counters", "device_headings", "device_addresses", "device_links")


def identity_of(connection: Connection) -> int:
    """A number by which a store that has been copied is known again."""
    if not rows.counter(connection, "identity"):
        rows.set_counter(connection, "identity", secrets.randbits(62) + 1)
    return rows.counter(connection, "identity")


def copy_store(source: Connection, target: Connection, identity: int) -> Counter[str]:
    """Returns how many rows each table had. Where both have a row with one key, the target's stands."""
    if rows.next_numbers(target, f"copies of {identity}").start > 1:
        return Counter()
    schema = MetaData()
    schema.reflect(target)
    merged = {name for name in ("devices", "hourly_totals") if _has_rows(target, schema.tables[name])}
    # A token must not come to open another person's account of the same name.
    taken_accounts = set(target.scalars(select(schema.tables["accounts"].c.name)))
    changes = rows.next_numbers(target, CHANGES, rows.counter(source, CHANGES)).start - 1
    decisions = _last_number(target, tables.decisions)
    counts = Counter[str]()
    for table in schema.sorted_tables:
        counts[table.name] = source.execute(select(func.count()).select_from(table)).scalar_one()
        if table.name in _NOT_COPIED or table.name in merged:
            continue
        # The source's numbers go on after the target's own.
        shifts = {"changed": changes, "examined": changes, "suppression": decisions}
        shifts |= {"number": _last_number(target, table)} if "number" in table.c else {}
        for some in _shifted(source, table, shifts):
            if wanted := [row for row in some if row.get("account") not in taken_accounts]:
                target.execute(insert(table).on_conflict_do_nothing(), wanted)
        if "number" in table.c and (last := _last_number(target, table)):
            target.execute(select(func.setval(func.pg_get_serial_sequence(table.name, "number"), last)))
    for network in networks(source):
        if "devices" in merged:
            save_devices(target, network, load_devices(source, network))
        for totals in _hours(source, network) if "hourly_totals" in merged else ():
            save_hourly_totals(target, network, totals)
    work_out_again(target)
    note_lesson(target)
    target.exec_driver_sql("ANALYZE")
    return counts


def _shifted(source: Connection, table: Table, shifts: dict[str, int]) -> Iterator[list[dict[str, Any]]]:
    columns = (
        (column + shifts[column.name]).label(column.name) if column.name in shifts else column
        for column in table.c
    )
    for some in source.execute(select(*columns)).mappings().partitions(_AT_ONCE):
        yield list(map(dict, some))


def _hours(source: Connection, network: str) -> Iterator[pl.DataFrame]:
    totals = tables.hourly_totals
    for hour in source.scalars(select(totals.c.hour).where(totals.c.network == network).distinct()).all():
        yield load_hourly_totals(source, network, range(hour, hour + 1))


def _has_rows(connection: Connection, table: Table) -> bool:
    return connection.execute(select(table).limit(1)).first() is not None


def _last_number(connection: Connection, table: Table) -> int:
    return connection.scalar(select(func.max(table.c.number))) or 0
