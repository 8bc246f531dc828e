"""Verdicts and suppressions: who decided what, when and why. Undoing one keeps its record."""

import time
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, insert, select, update

from wardwatch.errors import InputError
from wardwatch.store import tables
from wardwatch.store.incidents import note_revision
from wardwatch.text import printable

CONFIRM, DISMISS, SUPPRESS = "confirm", "dismiss", "suppress"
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


def load_decisions(connection: Connection) -> list[Decision]:
    return [
        Decision(**row) for row in connection.execute(select(_table).order_by(_table.c.number)).mappings()
    ]


def record_decision(connection: Connection, action: str, author: str, **details: Any) -> Decision:
    added = insert(_table).values(action=action, author=printable(author), made=int(time.time()), **details)
    decision = Decision(**connection.execute(added.returning(_table)).mappings().one())
    if decision.incident:
        note_revision(connection, decision.incident)
    return decision


def undo_decision(connection: Connection, number: int, author: str) -> Decision:
    standing = update(_table).where(_table.c.number == number, _table.c.undone.is_(None))
    undone = standing.values(undone=int(time.time()), undone_by=printable(author)).returning(_table)
    row = connection.execute(undone).mappings().first()
    if row is None:
        raise InputError(f"there is no decision {number} that still stands")
    if row["incident"]:
        note_revision(connection, row["incident"])
    return Decision(**row)
