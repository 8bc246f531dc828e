"""Keeps each incident's status true as decisions are made, are undone and expire, and as incidents go quiet."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from ipaddress import ip_network
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, exists, func, or_, select

from wardwatch.detectors.finding import MAX_LISTED
from wardwatch.incidents.incident import Incident
from wardwatch.store import incidents, rows, tables
from wardwatch.store.decisions import COMMENT, CONFIRM, Decision, note_lesson, scopes_in_force
from wardwatch.store.incidents import (
    CLOSED,
    CONFIRMED,
    DISMISSED,
    FALSE_ALARM,
    JUDGED,
    OPEN,
    REPEATS_FALSE_ALARM,
    SUPERSEDED,
    SUPPRESSED,
)
from wardwatch.store.suppressions import Scope
from wardwatch.store.words import has_term, storable

_AT_ONCE = 2000
_table, _decisions = tables.incidents, tables.decisions
_IS_VERDICT = _decisions.c.undone.is_(None) & (_decisions.c.action != COMMENT)


class Standing(NamedTuple):
    status: str
    reason: str | None = None
    suppression: int | None = None


def standing_of(
    incident: Incident, false_alarms: Iterable[Incident], scopes: Mapping[int, Scope]
) -> Standing:
    """Of an incident without a verdict of its own."""
    if any(false_alarm.covers(incident) for false_alarm in false_alarms):
        return Standing(DISMISSED, REPEATS_FALSE_ALARM)
    number = next((number for number, scope in scopes.items() if scope.holds(incident)), None)
    return Standing(OPEN if number is None else SUPPRESSED, suppression=number)


def apply_decision(connection: Connection, network: str, decision: Decision) -> None:
    """After it was made or undone."""
    if decision.action == COMMENT:
        return
    if decision.incident:
        judged = incidents.load_by_id(connection, [decision.incident])[0].incident
        alike = _table.c.kind == judged.kind, _table.c.subject == storable(judged.subject)
        ids = incidents.ids_where(connection, _table.c.network == network, *alike)
        changes: dict[str, Any] = dict(outdated(connection, network, ids))
        # A verdict is a revision even if it only repeats the one before.
        incidents.revise(connection, JUDGED, {judged.id: changes.pop(judged.id, {})})
        incidents.revise(connection, JUDGED, changes)
        note_lesson(connection)
    elif decision.undone:
        _lift(connection, decision.number)
    elif decision.scope:
        candidates = _table.c.network == network, _table.c.status == OPEN, *_may_be_in(decision.scope)
        ids = incidents.ids_where(connection, *candidates)
        incidents.revise(connection, JUDGED, dict(outdated(connection, network, ids)))


def is_settled(connection: Connection) -> bool:
    return not connection.scalar(select(exists().where(_has_lapsed()) | exists().where(_is_quiet())))


def settle(connection: Connection) -> None:
    """Does what the passing of time has made due."""
    for number in connection.scalars(select(_decisions.c.number).where(_has_lapsed())).all():
        _lift(connection, number)
    if quiet := incidents.ids_where(connection, _is_quiet()):
        incidents.revise(connection, CLOSED, {key: {"closes": None} for key in quiet})


def hidden_counts(connection: Connection) -> dict[int, int]:
    """How many incidents each suppression hides, by its number."""
    hidden = select(_table.c.suppression, func.count()).where(_table.c.suppression > 0)
    return dict(connection.execute(hidden.group_by(_table.c.suppression)).all())


def outdated(
    connection: Connection, network: str, ids: Sequence[str]
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Those of the incidents whose stored standing is no longer true, each with the columns of the true one."""
    scopes = scopes_in_force(connection, network)
    verdicts = select(_decisions.c.incident, _decisions.c.action, _decisions.c.reason).where(_IS_VERDICT)
    for start in range(0, len(ids), _AT_ONCE):
        some = incidents.load_by_id(connection, ids[start : start + _AT_ONCE])
        subjects = {storable(one.incident.subject) for one in some}
        alike = verdicts.join(_table).where(
            _table.c.network == network, _table.c.kind.in_({one.incident.kind for one in some})
        )
        latest = {
            key: Standing(CONFIRMED if action == CONFIRM else DISMISSED, reason)
            for key, action, reason in rows.rows_among(
                connection, alike.order_by(_decisions.c.number), _table.c.subject, subjects
            )
        }
        false_alarms = defaultdict(list)
        for one in incidents.load_by_id(
            connection, [key for key in latest if latest[key].reason == FALSE_ALARM]
        ):
            false_alarms[one.incident.subject].append(one.incident)
        for one in some:
            incident = one.incident
            if one.reason == SUPERSEDED and incident.id not in latest:
                continue
            true = latest.get(incident.id) or standing_of(incident, false_alarms[incident.subject], scopes)
            if true != (one.status, one.reason, one.suppression):
                yield incident.id, true._asdict()


def _may_be_in(scope: Mapping[str, Any]) -> Iterator[ColumnElement[bool]]:
    """What can be told without reading an incident's document."""
    yield from (
        _table.c[name] == storable(scope[name]) for name in ("kind", "detector", "subject") if scope[name]
    )
    for texts in scope["sources"], scope["targets"]:
        networks = [ip_network(text, strict=False) for text in texts]
        if 0 < len(networks) <= MAX_LISTED and all(network.version == 4 for network in networks):
            starts = (str(one.network_address).split(".")[: one.prefixlen // 8] for one in networks)
            yield or_(*(has_term(_table.c.words, f" {'.'.join(octets)}") for octets in starts))


def _lift(connection: Connection, suppression: int) -> None:
    by_network = defaultdict(list)
    hidden = select(_table.c.network, _table.c.id).where(_table.c.suppression == suppression)
    for network, key in connection.execute(hidden):
        by_network[network].append(key)
    for network, ids in by_network.items():
        incidents.revise(connection, JUDGED, dict(outdated(connection, network, ids)))


def _has_lapsed() -> ColumnElement[bool]:
    still_hides = exists().where(_table.c.suppression == _decisions.c.number).correlate(_decisions)
    return _decisions.c.expires.between(0, int(time.time())) & still_hides


def _is_quiet() -> ColumnElement[bool]:
    return _table.c.closes.between(0, int(time.time()))
