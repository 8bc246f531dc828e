"""Takes a scan's or a sensor's incidents into the store. The work depends on them alone, not on the store's size."""

import hashlib
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, select

from wardwatch.incidents.incident import Incident
from wardwatch.store import incidents, rows, tables
from wardwatch.store.decisions import note_lesson, scopes_in_force
from wardwatch.store.devices import stored_ids
from wardwatch.store.incidents import (
    CHANGES,
    CLOSED,
    DISMISSED,
    ESCALATED,
    FALSE_ALARM,
    INCIDENT,
    OPENED,
    SUPERSEDED,
    UPDATED,
    Reviewed,
)
from wardwatch.store.joining import RECURS_WITHIN, continued, spans
from wardwatch.store.samples import Sample, is_full, merged, packed
from wardwatch.store.standing import standing_of
from wardwatch.store.words import storable

CLOSES_AFTER_SECONDS = 600
_table = tables.incidents


def save_incidents(
    connection: Connection,
    network: str,
    found: Sequence[Incident],
    samples: Mapping[str, Sample],
    sensor: str | None = None,
    superseded: Sequence[Incident] = (),
) -> list[Reviewed]:
    """Returns what was found, under its stored id and with its standing.

    `sensor` names a live sensor, and `superseded` are incidents that it reported earlier and now takes back.
    """
    if not found and not superseded:
        return []
    intake = _Intake(connection, network, [*found, *superseded], sensor)
    for incident in superseded:
        intake.take_back(incident)
    taken = [intake.take(incident, samples.get(incident.id)) for incident in found]
    intake.write()
    return taken


def index_involved(connection: Connection, network: str, stored: Sequence[Incident]) -> None:
    """Notes which devices each incident is about."""
    known = stored_ids(connection, network, (device for incident in stored for device in incident.devices))
    pairs = {(incident.id, known.get(device, device)) for incident in stored for device in incident.devices}
    involved = [{"network": network, "incident": key, "device": device} for key, device in pairs]
    rows.upsert(connection, tables.incident_devices, involved)
    incidents.index_open(connection, (incident.id for incident in stored))


class _Intake:
    def __init__(
        self, connection: Connection, network: str, found: Sequence[Incident], sensor: str | None
    ) -> None:
        self._connection, self._network, self._sensor = connection, network, sensor
        self._scopes = scopes_in_force(connection, network)
        self._number = rows.counter(connection, CHANGES)
        self._related: dict[tuple[str, str], dict[str, Reviewed]] = defaultdict(dict)
        for one in self._load_related(found):
            self._related[one.incident.kind, one.incident.subject][one.incident.id] = one
        ids = (incident.id for incident in found)
        self._taken = {row.id for row in rows.rows_among(connection, select(_table.c.id), _table.c.id, ids)}
        self._opened: set[str] = set()
        self._revised: dict[str, Reviewed] = {}
        self._flows: dict[str, bytes] = {}
        self._first_seen_here: set[str] = set()

    def take(self, found: Incident, flows: Sample | None) -> Reviewed:
        related = self._related[found.kind, found.subject]
        false_alarms = [one.incident for one in related.values() if one.reason == FALSE_ALARM]

        def reviewed(one: Reviewed, incident: Incident) -> Reviewed:
            standing = {} if one.is_judged else standing_of(incident, false_alarms, self._scopes)._asdict()
            return replace(one, incident=incident, **standing)

        match = continued(related.values(), found, live=self._sensor is not None)
        known, joined = match or (self._open(found), None)
        if joined is None:
            known = self._revise(reviewed(known, known.incident), OPENED)
        elif known.reason == SUPERSEDED or INCIDENT.dump_json(joined) != INCIDENT.dump_json(known.incident):
            grown = reviewed(known, joined)
            is_graver = joined.severity > known.incident.severity or (known.is_hidden and not grown.is_hidden)
            known = self._revise(grown, ESCALATED if is_graver else UPDATED)
        key = known.incident.id
        if flows is not None:
            self._add_flows(known, packed(flows))
        if self._sensor and self._sensor not in known.sensors:
            known = replace(known, sensors=tuple(sorted((*known.sensors, self._sensor))))
            self._first_seen_here.add(key)
        related[key] = known
        return reviewed(known, replace(found, id=key))

    def take_back(self, found: Incident) -> None:
        """Unless someone has judged it, or more than this report stands behind it."""
        related = self._related[found.kind, found.subject]
        for key, one in related.items():
            is_all_of_it = spans(found, one.incident) and one.sensors == (self._sensor,)
            if is_all_of_it and not one.is_judged and one.reason != SUPERSEDED:
                withdrawn = replace(one, status=DISMISSED, reason=SUPERSEDED, suppression=None)
                related[key] = self._revise(withdrawn, CLOSED)

    def write(self) -> None:
        connection, now = self._connection, int(time.time())
        revised = [self._row(one, now) for one in self._revised.values()]
        samples = dict(self._flows)
        opened = [
            row | {"flows": samples.pop(row["id"], None)} for row in revised if row["id"] in self._opened
        ]
        rows.add(connection, _table, opened)
        rows.change(connection, _table, ["id"], [row for row in revised if row["id"] not in self._opened])
        rows.change(
            connection, _table, ["id"], [{"id": key, "flows": flows} for key, flows in samples.items()]
        )
        seen = [{"incident": key, "sensor": self._sensor} for key in self._first_seen_here]
        rows.add(connection, tables.incident_sensors, seen)
        if revised:
            index_involved(connection, self._network, [one.incident for one in self._revised.values()])
            rows.set_counter(connection, CHANGES, self._number)

    def _load_related(self, found: Sequence[Incident]) -> Iterable[Reviewed]:
        """Of the same subjects: those near enough in time to be joined, and false alarms of any time."""
        near = _table.c.last_seen >= min(one.first_seen for one in found) - RECURS_WITHIN
        kinds = _table.c.kind.in_({one.kind for one in found})
        query = select(_table.c.id).where(
            _table.c.network == self._network, kinds, near | (_table.c.reason == FALSE_ALARM)
        )
        subjects = (storable(one.subject) for one in found)
        ids = [row.id for row in rows.rows_among(self._connection, query, _table.c.subject, subjects)]
        return incidents.load_by_id(self._connection, ids)

    def _open(self, found: Incident) -> Reviewed:
        key = found.id
        while key in self._taken:
            key = hashlib.sha256(key.encode()).hexdigest()[: len(key)]
            self._taken.update(incidents.ids_where(self._connection, _table.c.id == key))
        self._taken.add(key)
        self._opened.add(key)
        return Reviewed(replace(found, id=key), 0, incidents.OPEN)

    def _revise(self, one: Reviewed, event: str) -> Reviewed:
        self._number += 1
        ongoing = (one.ongoing or self._sensor is not None) and event != CLOSED
        one = replace(one, revision=one.revision + 1, changed=self._number, event=event, ongoing=ongoing)
        self._revised[one.incident.id] = one
        return one

    def _add_flows(self, known: Reviewed, flows: bytes) -> None:
        """A flow closes after its finding, so a sample may come without a revision. One that was judged stays."""
        key, earlier = known.incident.id, self._flows.get(known.incident.id)
        if earlier is None and key not in self._opened:
            earlier = incidents.load_sample(self._connection, key)
        if earlier is None:
            self._flows[key] = flows
            if known.is_judged:
                note_lesson(self._connection)
        elif not known.is_judged and flows != earlier and (key in self._revised or not is_full(earlier)):
            self._flows[key] = merged(earlier, flows)

    def _row(self, one: Reviewed, now: int) -> dict[str, Any]:
        plain = {name: getattr(one, name) for name in incidents.OWN_COLUMNS}
        closes = now + CLOSES_AFTER_SECONDS if one.ongoing else None
        return (
            incidents.columns_of(one.incident)
            | plain
            | {"network": self._network, "stored": now, "closes": closes}
        )
