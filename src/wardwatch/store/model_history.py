"""How the site's model has changed, and how well the baseline has fitted from day to day."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import Connection, func, select

from wardwatch.baseline.detector import BaselineDetector
from wardwatch.baseline.drift import ScoredHour
from wardwatch.capture.packets import SECOND
from wardwatch.incidents.incident import ALARM
from wardwatch.store import rows, tables
from wardwatch.store.incidents import FALSE_ALARM

LEARNED, VERDICTS = "learned", "verdicts"
_DAY = 86_400 * SECOND
_versions, _hours, _incidents = tables.model_versions, tables.scored_hours, tables.incidents


@dataclass(frozen=True)
class ModelVersion:
    made: int  # seconds since 1970
    cause: str  # learned, or verdicts
    method: str | None  # none for a baseline without a model
    members: list[dict[str, Any]]  # name, vote and weight
    threshold: float | None = None  # the score at which an hour alarms; only learning sets it
    sensor: str | None = None  # each has a model of its own
    verdicts: str | None = None  # a digest of those that it was updated from


@dataclass(frozen=True)
class ModelDay:
    day: int  # since 1970
    device_days: float  # the devices' active hours, over 24
    unusual_share: float
    usual_share: float
    alarms: int  # of the baseline and the site's model, which are what the budget governs
    false_alarms: int


def record_version(connection: Connection, network: str, version: ModelVersion) -> None:
    rows.add(connection, _versions, [{"network": network, "document": asdict(version)}])


def load_versions(connection: Connection, network: str, limit: int = 200) -> list[ModelVersion]:
    """The latest, with the oldest of them first."""
    query = select(_versions.c.document).where(_versions.c.network == network)
    latest = connection.scalars(query.order_by(_versions.c.number.desc()).limit(limit))
    return [ModelVersion(**document) for document in latest][::-1]


def save_scored_hours(connection: Connection, network: str, sensor: str, hours: Sequence[ScoredHour]) -> None:
    """Of two counts of one hour, the fuller stands."""
    query = select(_hours.c.hour, _hours.c.active).where(
        _hours.c.network == network, _hours.c.sensor == sensor
    )
    stored = {
        row.hour: row.active
        for row in rows.rows_among(connection, query, _hours.c.hour, (one.hour for one in hours))
    }
    common = {"network": network, "sensor": sensor, "stored": int(time.time())}
    fuller = [common | one._asdict() for one in hours if one.active >= stored.get(one.hour, 0)]
    rows.upsert(connection, _hours, fuller)


def load_days(connection: Connection, network: str, days: int = 90) -> list[ModelDay]:
    """Those with scored traffic, among so many up to the latest. A device counts once for each sensor that saw it."""
    ours = _hours.c.network == network
    start = (connection.scalar(select(func.max(_hours.c.hour)).where(ours)) or 0) // 24 - days + 1
    opened = (_incidents.c.first_seen // _DAY).label("day")
    alarms = select(opened, func.count(), func.count().filter(_incidents.c.reason == FALSE_ALARM)).where(
        _incidents.c.network == network,
        _incidents.c.detector == BaselineDetector.name,
        _incidents.c.first_seen >= max(start, 0) * _DAY,
        _incidents.c.severity >= int(ALARM),
    )
    counts = {day: (count, false) for day, count, false in connection.execute(alarms.group_by("day"))}
    sums = map(func.sum, (_hours.c.active, _hours.c.unusual, _hours.c.active * _hours.c.usual_share))
    scored = select((_hours.c.hour // 24).label("day"), *sums).where(
        ours, _hours.c.hour >= start * 24, _hours.c.active > 0
    )
    return [
        ModelDay(day, active / 24, unusual / active, usual / active, *counts.get(day, (0, 0)))
        for day, active, unusual, usual in connection.execute(scored.group_by("day").order_by("day"))
    ]
