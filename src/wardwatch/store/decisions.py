"""Verdicts, suppressions and comments: who decided what, when and why. Undoing one keeps its record."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, insert, select, update

from wardwatch.errors import InputError
from wardwatch.store import rows, tables
from wardwatch.store.suppressions import Scope
from wardwatch.text import printable

CONFIRM, DISMISS, SUPPRESS, COMMENT = ACTIONS = ("confirm", "dismiss", "suppress", "comment")
_MOST_DECISIONS = (1 << 31) - 1
_table = tables.decisions


@dataclass(frozen=True)
class Decision:
    number: int
    action: str
    incident: str | None
    scope: dict[str, Any] | None
    reason: str | None
    note: str | None
    author: str
    made: int  # seconds since 1970
    expires: int | None
    undone: int | None
    undone_by: str | None
    network: str | None


def load_decisions(connection: Connection, network: str, incident: str | None = None) -> list[Decision]:
    """The oldest first. Those of an incident include the suppression that hides it."""
    if incident is None:
        return _load(connection, _within(network))
    hiding = select(tables.incidents.c.suppression).where(tables.incidents.c.id == incident).scalar_subquery()
    return _load(connection, (_table.c.incident == incident) | (_table.c.number == hiding))


def latest_decisions(
    connection: Connection, network: str, actions: Collection[str] = ACTIONS, offset: int = 0, limit: int = 50
) -> list[Decision]:
    query = select(_table).where(_within(network), _table.c.action.in_(actions))
    query = query.order_by(_table.c.number.desc()).offset(offset).limit(limit)
    return [Decision(**row) for row in connection.execute(query).mappings()]


def find_decision(connection: Connection, network: str, number: int) -> Decision:
    found = (
        _load(connection, _within(network), _table.c.number == number)
        if 0 < number <= _MOST_DECISIONS
        else []
    )
    if not found:
        raise InputError(f"there is no decision {number}")
    return found[0]


def suppressions_in_force(connection: Connection, network: str) -> list[Decision]:
    return _load(connection, _within(network), _table.c.expires > int(time.time()), _table.c.undone.is_(None))


def scopes_in_force(connection: Connection, network: str) -> dict[int, Scope]:
    """By the number of their decision."""
    return {one.number: Scope(**one.scope) for one in suppressions_in_force(connection, network) if one.scope}


def record_decision(
    connection: Connection, network: str, action: str, author: str, **details: Any
) -> Decision:
    """The caller then brings the incidents' standing up to date."""
    added = insert(_table).values(
        network=network, action=action, author=printable(author), made=int(time.time()), **details
    )
    return Decision(**connection.execute(added.returning(_table)).mappings().one())


def undo_decision(connection: Connection, network: str, number: int, author: str) -> Decision:
    if find_decision(connection, network, number).undone is not None:
        raise InputError(f"there is no decision {number} that still stands")
    undone = update(_table).values(undone=int(time.time()), undone_by=printable(author))
    connection.execute(undone.where(_table.c.number == number))
    return find_decision(connection, network, number)


def note_lesson(connection: Connection) -> None:
    """Tells the sensors that the verdicts or assets by which they work have changed."""
    rows.next_numbers(connection, "lessons")


def last_lesson(connection: Connection) -> int:
    return rows.counter(connection, "lessons")


def _within(network: str) -> ColumnElement[bool]:
    return (_table.c.network == network) | _table.c.network.is_(None)


def _load(connection: Connection, *conditions: ColumnElement[bool]) -> list[Decision]:
    found = [Decision(**row) for row in connection.execute(select(_table).where(*conditions)).mappings()]
    return sorted(found, key=lambda decision: decision.number)
