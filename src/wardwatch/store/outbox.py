"""What each output has been told of each incident, and what it is still owed.

What is owed follows from the incidents' change numbers, so storing an incident is all that a writer does.
An entry points at its incident, so revisions that wait together become one record. Times are seconds since 1970.
"""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from sqlalchemy import (
    BigInteger,
    Column,
    Connection,
    Double,
    ForeignKey,
    Index,
    String,
    Table,
    bindparam,
    case,
    exists,
    func,
    select,
    update,
)

from wardwatch.detectors.finding import Severity
from wardwatch.store import tables
from wardwatch.store.incident_queries import changes_since, last_change
from wardwatch.store.incidents import Reviewed, load_by_id
from wardwatch.store.rows import upsert

AT_ONCE = 0.0
_CHANGES_AT_ONCE = 500
_NEWS = len(Severity)  # added to the priority of whatever is more than "it goes on"

_outputs = Table(
    "outputs",
    tables.metadata,
    Column("key", String, primary_key=True),
    *(Column(name, BigInteger, nullable=False) for name in ("examined", "delivered")),
    *(Column(name, Double, nullable=False) for name in ("held_until", "booked_until")),
    Column("last_delivered", Double),
    Column("problem", String),
)
_entries = Table(
    "outbox",
    tables.metadata,
    Column("incident", String, ForeignKey("incidents.id", ondelete="CASCADE"), primary_key=True),
    Column("output", String, primary_key=True),
    *(Column(name, BigInteger, nullable=False) for name in ("changed", "priority", "attempts")),
    Column("queued", Double, nullable=False),
    Column("due", Double),  # null when nothing is owed
    Column("told_at", Double),
    Column("told", String),  # the standing that the output last heard of
    Index("outbox_by_due", "output", "due"),
)


@dataclass
class OutputState:
    """Shared by all the programs that serve one output."""

    key: str
    examined: int = 0  # the last change that has been looked at
    delivered: int = 0
    held_until: float = 0  # while one program sends, the others do not
    booked_until: float = 0  # when what has been sent would end, if spread evenly at the highest rate
    last_delivered: float | None = None
    problem: str | None = None


class Owed(NamedTuple):
    reviewed: Reviewed
    queued: float
    is_update: bool
    attempts: int


@dataclass(frozen=True)
class Outbox:
    key: str
    network: str
    min_severity: Severity
    seconds_between_updates: float

    def state(self, connection: Connection) -> OutputState:
        row = connection.execute(select(_outputs).where(_outputs.c.key == self.key)).mappings().first()
        return OutputState(**row) if row else OutputState(self.key)

    def save(self, connection: Connection, state: OutputState) -> None:
        upsert(connection, _outputs, [asdict(state)])

    def pending(self, connection: Connection) -> tuple[int, float | None]:
        """How many records are owed, and when the first is due."""
        count, first = connection.execute(
            select(func.count(), func.min(_entries.c.due)).where(*self._owed)
        ).one()
        return count, first

    def examine(self, connection: Connection, state: OutputState, now: float) -> bool:
        """Queues what the next few hundred changes call for, and says whether more are left."""
        changes = changes_since(connection, self.network, state.examined, _CHANGES_AT_ONCE)
        listed = _entries.c.incident.in_([one.incident.id for one in changes])
        rows = connection.execute(select(_entries).where(_entries.c.output == self.key, listed)).mappings()
        known = {row["incident"]: dict(row) for row in rows}
        entries = [self._entry(one, known.get(one.incident.id), now) for one in changes]
        upsert(connection, _entries, [entry for entry in entries if entry])
        more = len(changes) == _CHANGES_AT_ONCE
        state.examined = changes[-1].changed if more else last_change(connection)
        return more

    def due(self, connection: Connection, now: float, limit: int) -> list[Owed]:
        """The gravest news first, and last whatever has failed before."""
        order = _entries.c.attempts, _entries.c.priority.desc(), _entries.c.changed.desc()
        query = select(_entries).where(*self._owed, _entries.c.due <= now).order_by(*order)
        rows = connection.execute(query.limit(limit)).all()
        found = zip(load_by_id(connection, [row.incident for row in rows]), rows, strict=True)
        return [Owed(one, row.queued, row.told is not None, row.attempts) for one, row in found]

    def mark_told(self, connection: Connection, sent: Sequence[Reviewed], now: float) -> None:
        still_due = case((_entries.c.changed > bindparam("sent"), _entries.c.due))
        rows = [{"id": one.incident.id, "sent": one.changed, "standing": _standing(one)} for one in sent]
        self._update(connection, rows, told=bindparam("standing"), told_at=now, attempts=0, due=still_due)

    def postpone(self, connection: Connection, times: Iterable[tuple[str, float]]) -> None:
        """Counts a failed attempt for each incident, and sets the time of the next."""
        rows = [{"id": incident, "until": until} for incident, until in times]
        self._update(connection, rows, due=bindparam("until"), attempts=_entries.c.attempts + 1)

    def has_postponed(self, connection: Connection) -> bool:
        postponed = exists().where(*self._owed, _entries.c.due > AT_ONCE, _entries.c.attempts > 0)
        return bool(connection.scalar(select(postponed)))

    def hurry(self, connection: Connection) -> None:
        connection.execute(update(_entries).where(*self._owed, _entries.c.due > AT_ONCE).values(due=AT_ONCE))

    @property
    def _owed(self) -> tuple[Any, ...]:
        return _entries.c.output == self.key, _entries.c.due.is_not(None)

    def _update(self, connection: Connection, rows: list[dict[str, Any]], **values: Any) -> None:
        if rows:
            entry = _entries.c.output == self.key, _entries.c.incident == bindparam("id")
            connection.execute(update(_entries).where(*entry).values(**values), rows)

    def _entry(self, reviewed: Reviewed, known: dict[str, Any] | None, now: float) -> dict[str, Any] | None:
        """An output that has been promised an incident also hears how it ends."""
        incident = reviewed.incident
        if known is None and (reviewed.is_hidden or incident.severity < self.min_severity):
            return None
        entry = known or {"incident": incident.id, "output": self.key, "attempts": 0}
        told, told_at, due = map(entry.get, ("told", "told_at", "due"))
        is_news = told != _standing(reviewed)
        if is_news and not entry["attempts"]:
            due = AT_ONCE
        elif due is None and not reviewed.is_hidden:
            due = min(told_at or now, now) + self.seconds_between_updates
        news = {"changed": reviewed.changed, "queued": now, "priority": incident.severity + _NEWS * is_news}
        return entry | news | {"told": told, "told_at": told_at, "due": due}


def _standing(reviewed: Reviewed) -> str:
    return f"{reviewed.incident.severity} {reviewed.status} {reviewed.reason or ''}".strip()
