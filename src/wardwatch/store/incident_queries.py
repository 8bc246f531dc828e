"""Searches, counts and pages incidents. Each query reads an index, and then only the documents that it returns."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, String, exists, func, select

from wardwatch.detectors.finding import Severity
from wardwatch.errors import InputError
from wardwatch.store import rows, tables
from wardwatch.store.incidents import CHANGES, Reviewed, load_by_id
from wardwatch.store.words import has_term, is_address, storable, terms_of

_table, _involved, _headings = tables.incidents, tables.incident_devices, tables.device_headings
SORTS = ("severity", "latest", "oldest")
_FACETS = _table.c.status, _table.c.severity, _table.c.kind
_COST_OF_A_ROW = 50  # in entries of an index
_MOST_DEVICES = 0.5  # where a word names this share, an incident's first device most often settles the matter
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
    terms = _terms(connection, network, wanted.text)
    conditions = partial(_conditions, network, replace(wanted, statuses=(), severities=(), kinds=()), terms)
    counted = select(
        *_FACETS, func.count(), *(f(_table.c.last_seen) for f in (func.min, func.max) if wanted.text)
    )
    choices = wanted.statuses, wanted.severities, wanted.kinds
    groups, counts = [], (Counter[Any](), Counter[Any](), Counter[Any]())
    for row in connection.execute(counted.where(*conditions()).group_by(*_FACETS)):
        group = _Group(row[0], Severity(row[1]), *row[2:])
        passes = [not chosen or value in chosen for value, chosen in zip(group, choices, strict=False)]
        groups += [group] * all(passes)
        for place in range(len(_FACETS)):
            if all(passes[:place] + passes[place + 1 :]):
                counts[place][group[place]] += group.size
    total = sum(group.size for group in groups)
    wanted_places = range(offset, total if limit is None else min(offset + limit, total))
    if not wanted_places or offset < 0:
        return IncidentPage([], total, *counts)
    ids = connection.scalars(_page(conditions, groups, sort, wanted_places, bool(wanted.text))).all()
    return IncidentPage(load_by_id(connection, ids), total, *counts)


class _Group(NamedTuple):
    status: str
    severity: Severity
    kind: str
    size: int
    earliest: int = -_END_OF_TIME
    latest: int = _END_OF_TIME


def _page(
    conditions: Callable[[bool], list[ColumnElement[bool]]],
    groups: list[_Group],
    sort: str,
    places: range,
    reads_words: bool,
) -> Select[str]:
    """The counts tell where the page's incidents are, so no other part of an index is read again."""
    skipped = 0
    if sort == "severity":
        graver = {level: sum(one.size for one in groups if one.severity > level) for level in (-1, *Severity)}
        levels = [
            level for level in Severity if graver[level] < places.stop and graver[level - 1] > places.start
        ]
        skipped, groups = graver[max(levels)], [group for group in groups if group.severity in levels]
    status, severity, kind = list[ColumnElement[Any]](_FACETS)
    order: list[ColumnElement[Any]] = [
        *([severity] if sort == "severity" else []),
        _table.c.last_seen,
        _table.c.id,
    ]
    # The indexes that are in a page's order hold no words, so a search would look at each row on its way.
    is_far = (places.stop - skipped) * _COST_OF_A_ROW > sum(group.size for group in groups)
    if reads_words and is_far:
        order = list(map(_unindexed, order))
    else:
        status, kind = _unindexed(status), _unindexed(kind)
        severity = severity if sort == "severity" else _unindexed(severity)
    page = select(_table.c.id).where(
        *conditions(not is_far),
        status.in_({group.status for group in groups}),
        severity.in_({int(group.severity) for group in groups}),
        kind.in_({group.kind for group in groups}),
        _table.c.last_seen.between(min(one.earliest for one in groups), max(one.latest for one in groups)),
    )
    page = page.order_by(*(column if sort == "oldest" else column.desc() for column in order))
    return page.offset(places.start - skipped).limit(len(places))


def timeline(
    connection: Connection, network: str, wanted: IncidentFilter, start: int, step: int, steps: int
) -> list[Counter[Severity]]:
    """How many were last seen in each step of time from `start`. Times are nanoseconds."""
    place = ((_table.c.last_seen - start) // step).label("place")
    within = _table.c.last_seen.between(start, min(start + step * steps - 1, _END_OF_TIME))
    query = select(place, _table.c.severity, func.count()).where(
        within, *_conditions(network, wanted, _terms(connection, network, wanted.text))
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
        query = query.where(_unindexed(_table.c.network) == network)
    return load_by_id(connection, connection.scalars(query.order_by(_table.c.changed).limit(limit)).all())


def _unindexed(column: ColumnElement[Any]) -> ColumnElement[Any]:
    """The same value, for which no index is chosen. SQLite has no statistics by which to choose well."""
    return column.concat("") if isinstance(column.type, String) else column + 0


def _conditions(
    network: str, wanted: IncidentFilter, terms: dict[str, float], one_by_one: bool = False
) -> list[ColumnElement[bool]]:
    """`one_by_one` suits a query that will look at few incidents."""
    conditions = [(_table.c.network if wanted.device is None else _unindexed(_table.c.network)) == network]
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
        its = _incidents_of(network).where(_involved.c.device == storable(wanted.device))
        conditions.append(_table.c.id.in_(its))
    if wanted.sensor is not None:
        seen = tables.incident_sensors
        conditions.append(
            exists().where(seen.c.incident == _table.c.id, seen.c.sensor == storable(wanted.sensor))
        )
    # Gathering the incidents of a term's devices pays only for the term that leaves the fewest to look at.
    narrowest = min(
        (term for term in terms if terms[term] or is_address(term)), key=terms.__getitem__, default=""
    )
    for term, share in sorted(terms.items(), key=lambda counted: counted[1]):
        itself = has_term(_table.c.words, term)
        if share >= _MOST_DEVICES:
            first = _table.c.first_device.in_(_devices_with(network, term))
            conditions.append(first | itself | _has_device_with(network, term, gather=False))
        else:
            gather = term == narrowest and not one_by_one
            conditions.append(itself | _has_device_with(network, term, gather) if share else itself)
    return conditions


def _terms(connection: Connection, network: str, text: str) -> dict[str, float]:
    """Each with the share of the devices that it names. An incident lists its addresses itself."""

    def share_named(term: str) -> float:
        counts = select(func.count().filter(has_term(_headings.c.words, term)), func.count())
        named, devices = connection.execute(counts.where(_headings.c.network == network)).one()
        return named / max(devices, 1)

    return {term: 0 if is_address(term) else share_named(term) for term in terms_of(text)}


def _has_device_with(network: str, term: str, gather: bool) -> ColumnElement[bool]:
    devices = _devices_with(network, term)
    if gather:
        return _table.c.id.in_(_incidents_of(network).where(_involved.c.device.in_(devices)))
    return exists().where(_involved.c.incident == _table.c.id, _unindexed(_involved.c.device).in_(devices))


def _devices_with(network: str, term: str) -> Select[str]:
    return select(_headings.c.device).where(_headings.c.network == network, has_term(_headings.c.words, term))


def _incidents_of(network: str) -> Select[str]:
    return select(_involved.c.incident).where(_involved.c.network == network)
