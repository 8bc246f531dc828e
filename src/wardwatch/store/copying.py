"""Copies a SQLite store into PostgreSQL, beside whatever that already holds."""

import secrets
from collections import Counter
from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection, MetaData, Table, func, select
from sqlalchemy.dialects.postgresql import insert

from wardwatch.store import rows, tables
from wardwatch.store.decisions import note_lesson
from wardwatch.store.derived import networks
from wardwatch.store.device_index import index_headings
from wardwatch.store.devices import load_devices, save_devices
from wardwatch.store.incidents import CHANGES, JUDGED, ids_where, revise
from wardwatch.store.standing import outdated
from wardwatch.store.totals import load_hourly_totals, save_hourly_totals

_AT_ONCE = 2000
_NOT_COPIED = ("alembic_version", "counters")
_MERGED = ("devices", "device_headings", "device_addresses", "device_links", "hourly_totals")
_SIGNS_OF_USE = ("devices", "hourly_totals", "assets", "device_edits", "incidents", "decisions")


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
    in_use = any(_has_rows(target, schema.tables[name]) for name in _SIGNS_OF_USE)
    # A token must not come to open another person's account of the same name.
    taken_accounts = set(target.scalars(select(schema.tables["accounts"].c.name)))
    # The source's numbers go on after the target's own.
    changes = rows.next_numbers(target, CHANGES, rows.counter(source, CHANGES)).start - 1
    shifts = {"changed": changes, "examined": changes, "suppression": _last_number(target, tables.decisions)}
    counts = Counter[str]()
    for table in schema.sorted_tables:
        counts[table.name] = source.execute(select(func.count()).select_from(table)).scalar_one()
        if table.name in _NOT_COPIED or (in_use and table.name in _MERGED):
            continue
        own_shift = {"number": _last_number(target, table)} if "number" in table.c else {}
        for some in _shifted(source, table, shifts | own_shift):
            if wanted := [row for row in some if row.get("account") not in taken_accounts]:
                target.execute(insert(table).on_conflict_do_nothing(), wanted)
        if own_shift and (last := _last_number(target, table)):
            target.execute(select(func.setval(func.pg_get_serial_sequence(table.name, "number"), last)))
    target.exec_driver_sql("ANALYZE")
    for network in networks(source) if in_use else ():
        _merge(source, target, network)
    note_lesson(target)
    return counts


def _merge(source: Connection, target: Connection, network: str) -> None:
    """Each side's assets and decisions now bear on the other's devices and incidents too."""
    save_devices(target, network, load_devices(source, network))
    index_headings(target, network, load_devices(target, network))
    totals = tables.hourly_totals
    for hour in source.scalars(select(totals.c.hour).where(totals.c.network == network).distinct()).all():
        save_hourly_totals(target, network, load_hourly_totals(source, network, range(hour, hour + 1)))
    ids = ids_where(target, tables.incidents.c.network == network)
    revise(target, JUDGED, dict(outdated(target, network, ids)))


def _shifted(source: Connection, table: Table, shifts: dict[str, int]) -> Iterator[list[dict[str, Any]]]:
    columns = (
        (column + shifts[column.name]).label(column.name) if column.name in shifts else column
        for column in table.c
    )
    for some in source.execute(select(*columns)).mappings().partitions(_AT_ONCE):
        yield list(map(dict, some))


def _has_rows(connection: Connection, table: Table) -> bool:
    return connection.execute(select(table).limit(1)).first() is not None


def _last_number(connection: Connection, table: Table) -> int:
    return connection.scalar(select(func.max(table.c.number))) or 0
