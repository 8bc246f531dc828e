"""Keeps the store within its age and size limits. What is cheapest to lose goes first."""

import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, delete, func, insert, literal_column, select, update

from wardwatch.incidents.incident import ALARM
from wardwatch.settings.store import Retention
from wardwatch.store import tables
from wardwatch.store.incidents import VERDICT
from wardwatch.text import rfc3339

_incidents = tables.incidents
_UNREVIEWED = VERDICT.is_(None)
# Judged incidents stay, since what the site has learned from them would go with them.
_NOTICES = _UNREVIEWED & (_incidents.c.severity < ALARM)
_ROW: ColumnElement[Any] = literal_column("rowid")


def prune(connection: Connection, retention: Retention) -> list[str]:
    """Returns what the user should be told. Age counts from when a row was stored, so an old capture can be kept."""
    cutoff, cap = time.time() - retention.days * 86_400, retention.megabytes * 10**6
    for table in (tables.hourly_totals, tables.devices):
        _delete(connection, table, table.c.stored < cutoff)
    counts = Counter(
        {"unreviewed notices": _delete(connection, _incidents, _NOTICES & (_incidents.c.stored < cutoff))}
    )
    steps: dict[str, Callable[[], int]] = {
        "hourly totals": lambda: _delete(
            connection, tables.hourly_totals, _oldest(connection, tables.hourly_totals)
        ),
        "flow samples": lambda: _drop_samples(connection),
        "unreviewed notices": lambda: _delete(
            connection, _incidents, _oldest(connection, _incidents, _NOTICES)
        ),
        "devices": lambda: _delete(connection, tables.devices, _oldest(connection, tables.devices)),
        "unreviewed alarms": lambda: _drop_alarms(connection),
    }
    for name, drop_some in steps.items():
        while _size(connection) > cap and (gone := drop_some()):
            counts[name] += gone
    dropped = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    limits = f"{retention.days:,} days and {retention.megabytes:,} MB"
    return (
        [f"to keep the store within {limits}, the oldest of these were dropped: {dropped}"] if dropped else []
    )


def lost_alarms(connection: Connection) -> list[str]:
    count, latest = connection.execute(
        select(func.sum(tables.losses.c.alarms), func.max(tables.losses.c.last_seen))
    ).one()
    return (
        [f"the disk cap has forced out {count:,} unreviewed alarms, up to {rfc3339(latest)}"] if count else []
    )


def _size(connection: Connection) -> int:
    pages, free, size = (
        connection.exec_driver_sql(f"PRAGMA {name}").scalar_one()
        for name in ("page_count", "freelist_count", "page_size")
    )
    return (pages - free) * size


def _oldest(connection: Connection, table: Table, *conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    """The oldest tenth of the rows that meet the conditions."""
    count = connection.execute(select(func.count()).select_from(table).where(*conditions)).scalar_one()
    rows = (
        select(_ROW)
        .select_from(table)
        .where(*conditions)
        .order_by(table.c.stored, _ROW)
        .limit(count // 10 + 1)
    )
    return _ROW.in_(rows.correlate(None))


def _drop_samples(connection: Connection) -> int:
    oldest = _oldest(connection, _incidents, _incidents.c.flows.is_not(None))
    return connection.execute(update(_incidents).where(oldest).values(flows=None)).rowcount


def _drop_alarms(connection: Connection) -> int:
    oldest = delete(_incidents).where(_oldest(connection, _incidents, _UNREVIEWED))
    times = connection.scalars(oldest.returning(_incidents.c.last_seen)).all()
    if times:
        connection.execute(
            insert(tables.losses).values(made=int(time.time()), alarms=len(times), last_seen=max(times))
        )
    return len(times)


def _delete(connection: Connection, table: Table, condition: ColumnElement[bool]) -> int:
    return connection.execute(delete(table).where(condition)).rowcount
