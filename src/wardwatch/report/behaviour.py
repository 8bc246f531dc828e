"""A device's hours against the busiest hour in its baseline."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import polars as pl

from wardwatch.baseline.roster import device_key
from wardwatch.detectors.phrases import size
from wardwatch.devices.device import Device
from wardwatch.errors import InputError
from wardwatch.report.charts import HOUR, Chart, Period, bar_chart
from wardwatch.site.folder import Site
from wardwatch.site.learned import Learned
from wardwatch.store.device_queries import device_hours

_WELL_ABOVE = 1.2  # an ordinary hour may well pass the busiest of a few days by a little
_AMOUNTS = {
    "sent": ("Data sent per hour", lambda count: size(round(count)).replace(".0 ", " ")),
    "flows": ("Connections per hour", "{:,.0f}".format),
}


@dataclass(frozen=True)
class Behaviour:
    device: Device
    charts: list[tuple[Chart, str | None]]  # each with the most in the baseline
    learned: bool


@dataclass(frozen=True)
class Knowledge:
    """What pages need of a baseline, which takes too long to work out for each."""

    learned: Learned
    busiest: dict[int, tuple[int, ...]]  # by the device's key


def knowledge_of(site: Site) -> Knowledge | None:
    """None also if the baseline is damaged, which must not keep anyone from reading an incident."""
    try:
        return _knowledge(site.learned_path, site.learned_path.stat().st_mtime_ns)
    except (FileNotFoundError, InputError):
        return None


@lru_cache(maxsize=1)
def _knowledge(path: Path, _changed: int) -> Knowledge:
    learned = Learned(path)
    hours = learned.table("hours", ["mac", "address", "hour", *_AMOUNTS])
    hours = hours.with_columns(device=learned.baseline.roster.identify(hours, "mac", "address"))
    totals = hours.drop_nulls("device").group_by("device", "hour").agg(pl.col(*_AMOUNTS).sum())
    most = totals.group_by("device").agg(pl.col(*_AMOUNTS).max())
    return Knowledge(learned, {device: tuple(amounts) for device, *amounts in most.iter_rows()})


def behaviour_of(
    site: Site, device: Device, period: Period, span: tuple[int, int] | None = None
) -> Behaviour | None:
    """None if the device has no traffic in the period, which is of hours."""
    with site.store.reading() as connection:
        hours = device_hours(connection, site.network, device.id, period.steps)
    if hours.is_empty():
        return None
    knowledge = knowledge_of(site)
    busiest = knowledge.busiest.get(device_key(device)) if knowledge else None
    charts = []
    for place, (name, (title, spell)) in enumerate(_AMOUNTS.items()):
        limit, amounts = busiest[place] if busiest else None, dict(hours.select("hour", name).iter_rows())
        above = {
            hour: amount
            for hour, amount in amounts.items()
            if limit is not None and amount > _WELL_ABOVE * limit
        }
        series = {
            "usual": {hour: amounts[hour] for hour in amounts.keys() - above},
            "above the baseline": above,
        }
        chart = bar_chart(
            title, period, series if busiest else {"usual": amounts}, spell, limit=limit, span=span
        )
        charts.append((chart, None if limit is None else spell(limit)))
    return Behaviour(device, charts, busiest is not None)


def hours_around(first: int, last: int) -> Period:
    """Two days, with a few hours after the end. Of a longer time, its end."""
    return Period.ending(last + min(max(48 * HOUR - (last - first), 0) // 4, 6 * HOUR), 48, HOUR)
