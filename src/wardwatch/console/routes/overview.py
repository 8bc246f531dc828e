"""What needs attention now."""

import time
from typing import Literal

from fastapi import Response

from wardwatch.console.context import CurrentSite
from wardwatch.console.routes.answers import CurrentPage, page_router
from wardwatch.detectors.finding import Severity
from wardwatch.incidents.incident import ALARM
from wardwatch.outputs.courier import read_statuses
from wardwatch.report.charts import DAY, HOUR, Period
from wardwatch.report.timeline import timeline
from wardwatch.store import device_queries, incident_queries
from wardwatch.store.incident_queries import IncidentFilter
from wardwatch.store.incidents import CONFIRMED, OPEN
from wardwatch.store.retention import lost_alarms
from wardwatch.store.sensors import load_sensors

ALARMS_SHOWN = 8
_SPANS = {"day": (24, HOUR), "week": (56, 3 * HOUR), "month": (30, DAY)}
_IN_SIGHT = IncidentFilter(statuses=(OPEN, CONFIRMED))
_OPEN_ALARMS = IncidentFilter(statuses=(OPEN,), severities=tuple(one for one in Severity if one >= ALARM))

router = page_router()


@router.get("/")
def overview(page: CurrentPage, site: CurrentSite, span: Literal["day", "week", "month"] = "day") -> Response:
    network = site.network
    with site.reading() as connection:
        alarms = incident_queries.search_incidents(connection, network, _OPEN_ALARMS, limit=ALARMS_SHOWN)
        sensors, latest = load_sensors(connection, network), incident_queries.latest_seen(connection, network)
        running = [one for one in sensors if one.state != "stopped" and not one.is_overdue]
        # A site that only scans captures has no present, so its timeline ends with its latest traffic.
        end = latest if latest and not running else max(time.time_ns(), latest or 0)
        period = Period.ending(end, *_SPANS[span])
        steps = incident_queries.timeline(
            connection, network, _IN_SIGHT, period.start, period.step, len(period.steps)
        )
        keys = [key for one in alarms.items for key in one.incident.devices[:3]]
        devices = device_queries.devices_by_id(connection, network, keys)
        device_count = device_queries.search_devices(connection, network, limit=0).total
        losses, outputs = lost_alarms(connection), read_statuses(site, connection)
    counts = (
        (number, *count) for number, step in zip(period.steps, steps, strict=True) for count in step.items()
    )
    return page(
        "overview",
        alarms=alarms,
        severities={str(severity): alarms.by_severity.get(severity, 0) for severity in Severity},
        devices=devices,
        device_count=device_count,
        sensors=sensors,
        healthy=[one.name for one in running if one.state != "silent"],
        losses=losses,
        outputs=outputs,
        learned=site.learned_path.exists(),
        span=span,
        end=end,
        timeline=timeline(period, counts) if latest else None,
    )
