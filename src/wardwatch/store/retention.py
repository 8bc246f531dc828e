"""Keeps the store within its age and size limits. What is cheapest to lose goes first."""

import time
from collections import Counter
from collections.abc import Callable

from sqlalchemy import (
    ColumnElement,
    Connection,
    Table,
    delete,
    exists,
    func,
    insert,
    literal_column,
    select,
    text,
    tuple_,
    update,
)

from wardwatch.incidents.incident import ALARM
from wardwatch.settings.store import Retention
from wardwatch.store import rows, tables
from wardwatch.text import rfc3339

_SECONDS_BETWEEN_PRUNINGS = 600
_incidents, _decisions = tables.incidents, tables.decisions
# Incidents with a verdict or a comment stay, since people's work, and what it taught, would go with them.
_UNREVIEWED = ~exists().where(_decisions.c.incident == _incidents.c.id, _decisions.c.undone.is_(None))
_NOTICES = _UNREVIEWED & (_incidents.c.severity < int(ALARM))


def prune_if_due(connection: Connection, retention: Retention) -> list[str]:
    """For live sensors, of which only one needs to, and only now and then."""
    is_due = abs(time.time() - rows.counter(connection, "pruned")) >= _SECONDS_BETWEEN_PRUNINGS
    return prune(connection, retention) if is_due else []


def prune(connection: Connection, retention: Retention) -> list[str]:
    """Returns what the user should be told. Age counts from when a row was stored, so an old capture can be kept."""
    now = int(time.time())
    rows.set_counter(connection, "pruned", now)
    cutoff, cap = max(now - retention.days * 86_400, 0), retention.megabytes * 10**6
    for table in (tables.hourly_totals, tables.devices, tables.scored_hours, tables.sensors):
        _delete(connection, table, table.c.stored < cutoff)
    aged = _delete(connection, _incidents, _NOTICES & (_incidents.c.stored < cutoff))
    counts = Counter({"unreviewed notices": aged})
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
    is_over = _is_over(connection, cap)
    for name, drop_some in steps.items():
        while is_over and (gone := drop_some()):
            counts[name] += gone
            is_over = _is_over(connection, cap)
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


def _is_over(connection: Connection, cap: int) -> bool:
    if connection.dialect.name == "sqlite":
        pages, free, size = (
            connection.exec_driver_sql(f"PRAGMA {name}").scalar_one()
            for name in ("page_count", "freelist_count", "page_size")
        )
        return (pages - free) * size > cap
    # PostgreSQL's files do not shrink as rows go, so the cap is on the rows themselves.
    if connection.scalar(text("SELECT pg_database_size(current_database())")) <= cap:
        return False
    sizes = (
        select(func.sum(func.pg_column_size(literal_column(f"{table.name}.*")))).select_from(table)
        for table in tables.metadata.sorted_tables
    )
    return sum(connection.scalar(size) or 0 for size in sizes) > cap


def _oldest(connection: Connection, table: Table, *conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    """The oldest tenth of the rows that meet the conditions."""
    count = connection.execute(select(func.count()).select_from(table).where(*conditions)).scalar_one()
    key = table.primary_key.columns
    age = (table.c.stored, table.c.changed) if table is _incidents else (table.c.stored, *key)
    return tuple_(*key).in_(
        select(*key).where(*conditions).order_by(*age).limit(count // 10 + 1).correlate(None)
    )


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
