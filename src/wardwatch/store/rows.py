"""Reads and writes many rows at once, alike in SQLite and PostgreSQL."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import (
    Cast,
    Column,
    Connection,
    Row,
    Select,
    Table,
    Text,
    and_,
    bindparam,
    cast,
    delete,
    insert,
    select,
    update,
)
from sqlalchemy.dialects import postgresql, sqlite

from wardwatch.store import tables

Rows = Sequence[Mapping[str, Any]]
_VALUES_IN_A_LIST = 500


def rows_among(
    connection: Connection, query: Select[*tuple[Any, ...]], column: Column[Any], values: Iterable[Any]
) -> Iterator[Row[*tuple[Any, ...]]]:
    """The rows of the query whose column has one of the values, however many those are."""
    wanted, query = list(set(values)), query.where(column.in_(bindparam("among", expanding=True)))
    for start in range(0, len(wanted), _VALUES_IN_A_LIST):
        yield from connection.execute(query, {"among": wanted[start : start + _VALUES_IN_A_LIST]}).all()


def as_text(document: Column[Any]) -> Cast[str]:
    """Pydantic reads JSON in half the time that it takes to read it into dictionaries first."""
    return cast(document, Text)


def add(connection: Connection, table: Table, rows: Rows) -> None:
    if rows:
        connection.execute(insert(table), rows)


def upsert(connection: Connection, table: Table, rows: Rows) -> None:
    """Adds each row, or sets its columns in the row that has its primary key."""
    if not rows:
        return
    statement = (sqlite if connection.dialect.name == "sqlite" else postgresql).insert(table)
    changes = {name: statement.excluded[name] for name in rows[0] if name not in table.primary_key.columns}
    connection.execute(
        statement.on_conflict_do_update(index_elements=table.primary_key, set_=changes)
        if changes
        else statement.on_conflict_do_nothing(),
        rows,
    )


def change(connection: Connection, table: Table, by: Sequence[str], rows: Rows) -> None:
    """Sets each row's other columns wherever the columns `by` match."""
    if rows:
        named = [{f"by_{name}" if name in by else name: row[name] for name in row} for row in rows]
        connection.execute(
            update(table).where(*(table.c[name] == bindparam(f"by_{name}") for name in by)), named
        )


def remove(connection: Connection, table: Table, rows: Rows) -> None:
    """Deletes whatever matches one of the rows in all of that row's columns."""
    if rows:
        matches = and_(*(table.c[name] == bindparam(name) for name in rows[0]))
        connection.execute(delete(table).where(matches), rows)


def counter(connection: Connection, name: str) -> int:
    return connection.scalar(select(tables.counters.c.value).where(tables.counters.c.name == name)) or 0


def set_counter(connection: Connection, name: str, value: int) -> None:
    upsert(connection, tables.counters, [{"name": name, "value": value}])


def next_numbers(connection: Connection, name: str, count: int = 1) -> range:
    """Writers take turns, so numbers become visible in their order."""
    last = counter(connection, name)
    if count:
        set_counter(connection, name, last + count)
    return range(last + 1, last + count + 1)
