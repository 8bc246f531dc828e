"""Searches, counts and pages incidents. Each query reads an index, and then only the documents that it returns."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import ColumnElement, Connection, exists, func, select

from wardwatch.detectors.finding import Severity
from wardwatch.errors import InputError
from wardwatch.store import rows, tables
from wardwatch.store.incidents import CHANGES, Reviewed, load_by_id
from wardwatch.store.words import has_term, storable, terms_of

_table, _involved, _headings = tables.incidents, tables.incident_devices, tables.device_headings
SORTS: dict[str, tuple[ColumnElement[Any], ...]] = {
    "severity": (_table.c.severity.desc(), _table.c.last_seen.desc(), _table.c.id.desc()),
    "latest": (_table.c.last_seen.desc(), _table.c.id.desc()),
    "oldest": (_table.c.last_seen, _table.c.id),
}
_END_OF_TIME = (1 << 63) - 1


@dataclass(frozen=True)
class IncidentFilter:
    """A part that is left empty lets everything through."""

    statuses: Collection[str] = ()
    severities: Collection[Severity] = ()
    kinds: Collection[str] = ()
    text: str = ""  # words, each of which is in the incident or in what is known of one of its devices
    device: str | None = None
    sensor: str | None = None
    since: int | None = None  # of when it was last seen, in nanoseconds since 1970
    until: int | None = None  # not included


@dataclass(frozen=True)
class IncidentPage:
    """Each of the counts ignores its own part of the filter, so it tells what another choice there would list."""

    items: list[Reviewed]
    total: int
    by_status: Counter[str]
    by_severity: Counter[Severity]
    by_kind: Counter[str]


def search_incidents(
    connection: Connection,
    network: str,
    wanted: IncidentFilter = IncidentFilter(),
    sort: str = "severity",
    offset: int = 0,
    limit: int | None = 50,
) -> IncidentPage:
    if sort not in SORTS:
        raise InputError(f"incidents are sorted by one of {', '.join(SORTS)}")
    facets = _table.c.status, _table.c.severity, _table.c.kind
    broadly = _conditions(connection, network, replace(wanted, statuses=(), severities=(), kinds=()))
    choices = wanted.statuses, wanted.severities, wanted.kinds
    total, counts = 0, (Counter[Any](), Counter[Any](), Counter[Any]())
    for status, severity, kind, count in connection.execute(
        select(*facets, func.count()).where(*broadly).group_by(*facets)
    ):
        values = status, Severity(severity), kind
        passes = [not chosen or value in chosen for value, chosen in zip(values, choices, strict=True)]
        total += count * all(passes)
        for place, value in enumerate(values):
            if all(passes[:place] + passes[place + 1 :]):
                counts[place][value] += count
    page = select(_table.c.id).where(*_conditions(connection, network, wanted)).order_by(*SORTS[sort])
    count = min(total - offset, total if limit is None else limit)
    ids = connection.scalars(page.offset(offset).limit(count)).all() if count > 0 and offset >= 0 else []
    return IncidentPage(load_by_id(connection, ids), total, *counts)


def timeline(
    connection: Connection, network: str, wanted: IncidentFilter, start: int, step: int, steps: int
) -> list[Counter[Severity]]:
    """How many were last seen in each step of time from `start`. Times are nanoseconds."""
    place = ((_table.c.last_seen - start) // step).label("place")
    within = _table.c.last_seen.between(start, min(start + step * steps - 1, _END_OF_TIME))
    query = select(place, _table.c.severity, func.count()).where(
        within, *_conditions(connection, network, wanted)
    )
    counts = [Counter[Severity]() for _ in range(steps)]
    for index, severity, count in connection.execute(query.group_by("place", _table.c.severity)):
        counts[index][Severity(severity)] = count
    return counts


def latest_seen(connection: Connection, network: str) -> int | None:
    """The time of the latest traffic, which for an old capture is long before it was stored."""
    tops = (select(func.max(one.c.last_seen)).where(one.c.network == network) for one in (_table, _headings))
    return max((time for time in map(connection.scalar, tops) if time is not None), default=None)


def last_change(connection: Connection) -> int:
    return rows.counter(connection, CHANGES)


def changes_since(
    connection: Connection, network: str | None, number: int, limit: int = 500
) -> list[Reviewed]:
    """The incidents whose latest revision has a higher number, in that order. `None` stands for every network."""
    query = select(_table.c.id).where(_table.c.changed > min(number, _END_OF_TIME))
    if network is not None:
        query = query.where(_unindexed_network() == network)
    return load_by_id(connection, connection.scalars(query.order_by(_table.c.changed).limit(limit)).all())


def _unindexed_network() -> ColumnElement[str]:
    """SQLite keeps no statistics here, and would read a whole network's index though a far shorter way exists."""
    return _table.c.network.concat("")


def _conditions(connection: Connection, network: str, wanted: IncidentFilter) -> list[ColumnElement[bool]]:
    conditions = [(_table.c.network if wanted.device is None else _unindexed_network()) == network]
    if wanted.statuses:
        conditions.append(_table.c.status.in_(list(map(storable, wanted.statuses))))
    if wanted.severities:
        conditions.append(_table.c.severity.in_(list(map(int, wanted.severities))))
    if wanted.kinds:
        conditions.append(_table.c.kind.in_(list(map(storable, wanted.kinds))))
    if wanted.since is not None:
        conditions.append(_table.c.last_seen >= min(max(wanted.since, 0), _END_OF_TIME))
    if wanted.until is not None:
        conditions.append(_table.c.last_seen < min(max(wanted.until, 0), _END_OF_TIME))
    if wanted.device is not None:
        its = select(_involved.c.incident).where(_involved.c.device == storable(wanted.device))
        conditions.append(_table.c.id.in_(its))
    if wanted.sensor is not None:
        seen = tables.incident_sensors
        conditions.append(
            exists().where(seen.c.incident == _table.c.id, seen.c.sensor == storable(wanted.sensor))
        )
    return conditions + [_mentions(connection, network, term) for term in terms_of(wanted.text)]


def _mentions(connection: Connection, network: str, term: str) -> ColumnElement[bool]:
    devices = select(_headings.c.device).where(
        _headings.c.network == network, has_term(_headings.c.words, term)
    )
    itself = has_term(_table.c.words, term)
    if connection.scalar(devices.limit(1)) is None:
        return itself
    return itself | _table.c.id.in_(select(_involved.c.incident).where(_involved.c.device.in_(devices)))
