"""Stored incidents: their rows, their revisions, and how to load them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Connection, bindparam, select, update

from wardwatch.errors import InputError
from wardwatch.incidents.incident import Incident
from wardwatch.store import rows, tables
from wardwatch.store.samples import unpacked
from wardwatch.store.words import storable, words_of

OPEN, CONFIRMED, DISMISSED, SUPPRESSED = STATUSES = ("open", "confirmed", "dismissed", "suppressed")
FALSE_ALARM, REPEATS_FALSE_ALARM = "false-alarm", "repeats a false alarm"
SUPERSEDED = "superseded"  # a live sensor has since found the traffic to be something else
OPENED, UPDATED, ESCALATED, CLOSED, JUDGED = "opened", "updated", "escalated", "closed", "judged"
CHANGES = "changes"  # the counter that numbers revisions
OWN_COLUMNS = ("revision", "status", "reason", "suppression", "changed", "event")  # of `Reviewed`
INCIDENT = TypeAdapter(Incident)
_table = tables.incidents


@dataclass(frozen=True)
class Reviewed:
    """An incident, and what the store and people's decisions make of it."""

    incident: Incident
    revision: int
    status: str
    reason: str | None = None
    suppression: int | None = None
    changed: int = 0  # the number of its latest revision among all those in the store
    event: str = OPENED  # what made that revision
    ongoing: bool = False
    sensors: tuple[str, ...] = ()

    @property
    def is_hidden(self) -> bool:
        return self.status in (DISMISSED, SUPPRESSED)

    @property
    def is_judged(self) -> bool:
        """Whether it has a verdict of its own."""
        return self.status in (CONFIRMED, DISMISSED) and self.reason not in (REPEATS_FALSE_ALARM, SUPERSEDED)


def load_by_id(connection: Connection, ids: Sequence[str]) -> list[Reviewed]:
    """In the order of the ids, without any that are not stored."""
    sensors, seen = defaultdict(list), tables.incident_sensors
    for incident, sensor in sorted(
        map(tuple, rows.rows_among(connection, select(seen), seen.c.incident, ids))
    ):
        sensors[incident].append(sensor)
    query = select(_table.c.id, rows.as_text(_table.c.document), _table.c.closes, *_table.c[OWN_COLUMNS])
    found = {
        key: Reviewed(
            INCIDENT.validate_json(document),
            **dict(zip(OWN_COLUMNS, fields, strict=True)),
            ongoing=closes is not None,
            sensors=tuple(sensors[key]),
        )
        for key, document, closes, *fields in rows.rows_among(connection, query, _table.c.id, ids)
    }
    return [found[key] for key in ids if key in found]


def ids_where(connection: Connection, *conditions: ColumnElement[bool]) -> Sequence[str]:
    return connection.scalars(select(_table.c.id).where(*conditions)).all()


def load_judged(connection: Connection, network: str) -> list[Reviewed]:
    """Those whose verdicts teach: confirmed incidents and false alarms."""
    teaches = (_table.c.status == CONFIRMED) | (_table.c.reason == FALSE_ALARM)
    judged = _table.c.id.in_(select(tables.decisions.c.incident).where(tables.decisions.c.network == network))
    return load_by_id(connection, sorted(ids_where(connection, judged, teaches)))


def find_incident(connection: Connection, network: str, start_of_id: str) -> Reviewed:
    start = storable(start_of_id).lower()
    # A range, for which the index serves in any collation, since ids are hexadecimal.
    query = select(_table.c.id, _table.c.network).where(_table.c.id.between(start, f"{start}{'z' * 12}"))
    with connection.execute(query) as found:
        ours = (key for key, its_network in found if its_network == network and key.startswith(start))
        first, second = next(ours, None), next(ours, None)
    if not first or second or not start:
        raise InputError(
            f"{'more than one' if first else 'no'} incident has an id that starts with '{start_of_id}'"
        )
    return load_by_id(connection, [first])[0]


def load_sample(connection: Connection, incident_id: str) -> bytes | None:
    return connection.scalar(select(_table.c.flows).where(_table.c.id == incident_id))


def load_flows(connection: Connection, incident_id: str) -> pl.DataFrame | None:
    sample = load_sample(connection, incident_id)
    return unpacked(sample) if sample else None


def columns_of(incident: Incident) -> dict[str, Any]:
    """Those that follow from the incident alone."""
    columns = {
        name: getattr(incident, name) for name in ("id", "kind", "detector", "first_seen", "last_seen")
    }
    names = (incident.id, incident.kind, incident.detector, incident.technique and incident.technique.id)
    return columns | {
        "subject": storable(incident.subject),
        "severity": int(incident.severity),
        "words": words_of([*names, *incident.sources, *incident.targets, incident.summary]),
        "first_device": next(iter(incident.devices), None),
        "document": INCIDENT.dump_python(incident, mode="json"),
    }


def revise(connection: Connection, event: str, changes: Mapping[str, Mapping[str, Any]]) -> None:
    """Gives each incident, by its id, a new revision with these changes to its columns."""
    numbers: Iterable[int] = rows.next_numbers(connection, CHANGES, len(changes))
    revised = update(_table).where(_table.c.id == bindparam("key"))
    if changes:
        connection.execute(
            revised.values(revision=_table.c.revision + 1, event=event),
            [
                {"key": key, "changed": number, **changes[key]}
                for key, number in zip(changes, numbers, strict=True)
            ],
        )
        index_open(connection, changes)


def index_open(connection: Connection, ids: Iterable[str]) -> None:
    """Notes beside each of their devices which of the incidents are open, for the list of devices to count."""
    involved = tables.incident_devices
    severity = select(_table.c.severity).where(_table.c.id == involved.c.incident, _table.c.status == OPEN)
    noted = update(involved).values(open_severity=severity.scalar_subquery())
    if keys := [{"key": key} for key in ids]:
        connection.execute(noted.where(involved.c.incident == bindparam("key")), keys)
