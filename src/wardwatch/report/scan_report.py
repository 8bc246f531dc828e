"""A scan as one HTML file, which loads nothing and runs no script."""

import base64
import hashlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from markupsafe import Markup

from wardwatch.files import replacing
from wardwatch.incidents.terminal import caveats
from wardwatch.pipeline import Scan
from wardwatch.report.charts import Period
from wardwatch.report.network_map import map_of_roles, role_uses
from wardwatch.report.rendering import STATIC, render
from wardwatch.report.story import story_of
from wardwatch.report.timeline import timeline
from wardwatch.site.folder import Site
from wardwatch.store.device_index import UNIDENTIFIED

# These keep the file small enough to mail. It says what it leaves out.
INCIDENTS_IN_FULL, INCIDENTS_LISTED, DEVICES_LISTED = 100, 1000, 5000


def write_report(path: Path, scan: Scan, names: Sequence[str] = (), site: Site | None = None) -> None:
    """`names` are those of the inputs. The site that kept the scan adds flows, and charts against its baseline."""
    page = report_html(scan, names, site)
    with replacing(path) as partial:
        partial.write_text(page, encoding="utf-8", newline="\n")


def report_html(scan: Scan, names: Sequence[str], site: Site | None) -> str:
    style = (STATIC / "pages.css").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    parts = scan_parts(scan, site)
    return render("report.html", standalone=True, style=Markup(style), digest=digest, names=names, **parts)


def scan_parts(scan: Scan, site: Site | None) -> dict[str, Any]:
    """What the template of a scan shows."""
    summary, devices = scan.summary, {device.id: device for device in scan.devices}
    incidents, chart = scan.incidents[:INCIDENTS_LISTED], None
    if summary.first_seen and summary.last_seen and incidents:
        period = Period.spanning(summary.first_seen, summary.last_seen)
        ended = (min(one.last_seen, summary.last_seen) // period.step for one in scan.incidents)
        chart = timeline(
            period, ((step, one.severity, 1) for step, one in zip(ended, scan.incidents, strict=True))
        )
    roles = Counter(device.role or UNIDENTIFIED for device in scan.devices)
    involved = {key for incident in incidents for key in incident.devices}
    listed = {device.id for device in scan.devices[:DEVICES_LISTED]} | involved
    return {
        "scan": scan,
        "caveats": [*summary.damage, *summary.warnings, *caveats(summary)],
        "alarms": Counter(key for one in scan.incidents if one.is_alarm for key in one.devices),
        "severities": Counter(str(one.severity) for one in scan.incidents),
        "timeline": chart,
        "incidents": incidents,
        "stories": [story_of(incident, devices, site) for incident in incidents[:INCIDENTS_IN_FULL]],
        "devices": {key: device for key, device in devices.items() if key in listed},
        "map": map_of_roles(role_uses(scan.devices), roles, linked=False),
    }
