"""Stored incidents. A recurrence joins the incident that it repeats, until someone has judged that one."""

import hashlib
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl
from isal import isal_zlib
from pydantic import TypeAdapter
from sqlalchemy import Connection, Row, Select, insert, select, update

from wardwatch.capture.packets import SECOND
from wardwatch.detectors.finding import MAX_LISTED
from wardwatch.errors import InputError
from wardwatch.flows.files import TIME_FORMAT
from wardwatch.flows.schema import ClosedFlows, flow_frame
from wardwatch.incidents.incident import Incident
from wardwatch.incidents.samples import FLOWS_PER_INCIDENT
from wardwatch.store import tables
from wardwatch.text import printable, rfc3339

RECURS_WITHIN = 7 * 86_400 * SECOND
_INCIDENT = TypeAdapter(Incident)
_table, _decisions = tables.incidents, tables.decisions

# The action and reason of an incident's latest verdict that still stands.
_verdicts = select(_decisions).where(_decisions.c.incident == _table.c.id, _decisions.c.undone.is_(None))
VERDICT, _REASON = (
    _verdicts.with_only_columns(column).order_by(_decisions.c.number.desc()).limit(1).scalar_subquery()
    for column in (_decisions.c.action, _decisions.c.reason)
)


@dataclass(frozen=True)
class StoredIncident:
    incident: Incident
    revision: int
    verdict: str | None  # confirm or dismiss
    reason: str | None


def load_incidents(connection: Connection, network: str, judged_only: bool = False) -> list[StoredIncident]:
    query = _query(network).where(VERDICT.is_not(None)) if judged_only else _query(network)
    return [_from_row(row) for row in connection.execute(query)]


def find_incident(connection: Connection, network: str, start_of_id: str) -> StoredIncident:
    query = _query(network).where(_table.c.id.startswith(printable(start_of_id).lower(), autoescape=True))
    rows = connection.execute(query.limit(2)).all()
    if len(rows) != 1 or not start_of_id:
        raise InputError(
            f"{'more than one' if rows else 'no'} incident has an id that starts with '{start_of_id}'"
        )
    return _from_row(rows[0])


def load_flows(connection: Connection, incident_id: str) -> pl.DataFrame | None:
    sample = connection.scalar(select(_table.c.flows).where(_table.c.id == incident_id))
    return (
        pl.read_csv(isal_zlib.decompress(sample), schema=flow_frame(ClosedFlows.empty()).schema)
        if sample
        else None
    )


def save_incidents(
    connection: Connection, network: str, found: Sequence[Incident], samples: Mapping[str, pl.DataFrame]
) -> list[StoredIncident]:
    """Returns what was found under its stored id, with the verdict that it already has."""
    taken, stored, new_rows = set(connection.scalars(select(_table.c.id))), [], []
    subjects = set(connection.scalars(select(_table.c.subject).where(_table.c.network == network)))
    for incident in found:
        flows = samples.get(incident.id)
        known = _continued(connection, network, incident) if incident.subject in subjects else None
        if known:
            stored.append(_join(connection, known, incident, flows))
            continue
        while incident.id in taken:
            incident = replace(
                incident, id=hashlib.sha256(incident.id.encode()).hexdigest()[: len(incident.id)]
            )
        taken.add(incident.id)
        stored.append(StoredIncident(incident, 1, None, None))
        new_rows.append({"flows": None} | _columns(incident, flows))
    if new_rows:
        connection.execute(insert(_table).values(network=network, revision=1), new_rows)
    return stored


def _continued(connection: Connection, network: str, found: Incident) -> StoredIncident | None:
    query = _query(network).where(_table.c.kind == found.kind, _table.c.subject == found.subject)
    related = [_from_row(row) for row in connection.execute(query.order_by(_table.c.last_seen.desc()))]
    return next((one for one in related if _continues(one, found)), None)


def _join(
    connection: Connection, known: StoredIncident, found: Incident, flows: pl.DataFrame | None
) -> StoredIncident:
    found = replace(found, id=known.incident.id)
    joined = _joined(known.incident, found)
    if known.verdict is None and _INCIDENT.dump_json(joined) != _INCIDENT.dump_json(known.incident):
        known = replace(known, revision=known.revision + 1)
        if flows is not None and (earlier := load_flows(connection, found.id)) is not None:
            both = pl.concat([earlier.head(FLOWS_PER_INCIDENT // 2), flows], how="diagonal_relaxed")
            flows = both.unique(maintain_order=True).head(FLOWS_PER_INCIDENT)
        changes = update(_table).where(_table.c.id == found.id)
        connection.execute(changes.values(revision=known.revision, **_columns(joined, flows)))
    return replace(known, incident=found)


def note_revision(connection: Connection, incident_id: str) -> None:
    connection.execute(
        update(_table).where(_table.c.id == incident_id).values(revision=_table.c.revision + 1)
    )


def _continues(known: StoredIncident, found: Incident) -> bool:
    """A verdict covers only what was judged: the same time, the same hosts and the same behaviour."""
    old = known.incident
    if known.verdict is None:
        return (
            found.first_seen - RECURS_WITHIN <= old.last_seen
            and found.last_seen + RECURS_WITHIN >= old.first_seen
        )
    return old.first_seen <= found.first_seen and found.last_seen <= old.last_seen and old.covers(found)


def _joined(old: Incident, new: Incident) -> Incident:
    lead = max(old, new, key=lambda one: (one.severity, one.last_seen, -one.first_seen))
    other = new if lead is old else old
    lists: dict[str, Any] = {
        name: list(dict.fromkeys(getattr(lead, name) + getattr(other, name)))[:MAX_LISTED]
        for name in ("sources", "targets", "devices")
    }
    evidence = lead.evidence
    if other.last_seen < lead.first_seen or other.first_seen > lead.last_seen:  # else it is the same traffic
        when = (
            f"{other.summary.removesuffix('.')}, up to {rfc3339(other.last_seen)[:16].replace('T', ' ')} UTC."
        )
        told = [{"detector": other.detector, "summary": when}, *other.evidence.get("other_findings", [])]
        evidence = evidence | {"other_findings": [*evidence.get("other_findings", []), *told][:MAX_LISTED]}
    return replace(
        lead,
        evidence=evidence,
        magnitude=max(old.magnitude, new.magnitude),
        first_seen=min(old.first_seen, new.first_seen),
        last_seen=max(old.last_seen, new.last_seen),
        relations=sorted({*old.relations, *new.relations}),
        **lists,
    )


def _columns(incident: Incident, flows: pl.DataFrame | None) -> dict[str, Any]:
    columns = {name: getattr(incident, name) for name in ("id", "kind", "subject", "first_seen", "last_seen")}
    columns |= {"severity": int(incident.severity), "stored": int(time.time())}
    if flows is not None:
        columns["flows"] = isal_zlib.compress(flows.write_csv(datetime_format=TIME_FORMAT).encode())
    return columns | {"document": _INCIDENT.dump_python(incident, mode="json")}


def _query(network: str) -> Select[Any, Any, Any, Any]:
    columns = _table.c.document, _table.c.revision, VERDICT.label("verdict"), _REASON.label("reason")
    return select(*columns).where(_table.c.network == network)


def _from_row(row: Row[Any, Any, Any, Any]) -> StoredIncident:
    return StoredIncident(_INCIDENT.validate_python(row.document), row.revision, row.verdict, row.reason)
