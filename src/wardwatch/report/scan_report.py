"""A scan as one HTML file, which loads nothing and runs no script."""

import base64
import hashlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from markupsafe import Markup

from wardwatch.detectors.phrases import counted
from wardwatch.devices.device import Device
from wardwatch.files import replacing
from wardwatch.incidents.incident import Incident
from wardwatch.incidents.terminal import _overview
from wardwatch.pipeline import Scan
from wardwatch.report.charts import Period
from wardwatch.report.network_map import OUTSIDE, UNIDENTIFIED, End, NetworkMap, joined, laid_out, role_uses
from wardwatch.report.rendering import STATIC, render
from wardwatch.report.story import Story, story_of
from wardwatch.report.timeline import timeline
from wardwatch.report.wording import heading
from wardwatch.site.folder import Site
from wardwatch.store.incidents import load_flows

# These keep the file small enough to mail. It says what it leaves out.
INCIDENTS_IN_FULL, INCIDENTS_LISTED, DEVICES_LISTED = 100, 1000, 5000


def write_report(path: Path, scan: Scan, names: Sequence[str] = (), site: Site | None = None) -> None:
    """`names` are those of the inputs. The site that kept the scan adds flows, and charts against its baseline."""
    style = (STATIC / "pages.css").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    parts = scan_parts(scan, site)
    page = render("report.html", standalone=True, style=Markup(style), digest=digest, names=names, **parts)
    with replacing(path) as partial:
        partial.write_text(page, encoding="utf-8", newline="\n")


def scan_parts(scan: Scan, site: Site | None) -> dict[str, Any]:
    """What the template of a scan shows."""
    summary, devices = scan.summary, {device.id: device for device in scan.devices}
    incidents, chart = scan.incidents[:INCIDENTS_LISTED], None
    if summary.first_seen and summary.last_seen and incidents:
        period = Period.spanning(summary.first_seen, summary.last_seen)
        began = (max(one.first_seen, summary.first_seen) // period.step for one in scan.incidents)
        chart = timeline(
            period, ((step, one.severity, 1) for step, one in zip(began, scan.incidents, strict=True))
        )
    involved = {key for incident in incidents for key in incident.devices}
    listed = {device.id for device in scan.devices[:DEVICES_LISTED]} | involved
    return {
        "scan": scan,
        "caveats": [*summary.damage, *summary.warnings, *_overview(summary, 0)[2:]],
        "alarms": Counter(key for one in scan.incidents if one.is_alarm for key in one.devices),
        "severities": Counter(str(one.severity) for one in scan.incidents),
        "timeline": chart,
        "incidents": incidents,
        "stories": [_story(incident, devices, site) for incident in incidents[:INCIDENTS_IN_FULL]],
        "devices": {key: device for key, device in devices.items() if key in listed},
        "map": _role_map(scan.devices),
    }


def _story(incident: Incident, devices: dict[str, Device], site: Site | None) -> Story:
    if site is None:
        return story_of(incident, devices, None, None)
    with site.store.reading() as connection:
        flows = load_flows(connection, incident.id)
    return story_of(incident, devices, site, flows)


def _role_map(devices: Sequence[Device]) -> NetworkMap:
    sizes = Counter(device.role or UNIDENTIFIED for device in devices)

    def end(role: str) -> End:
        return End(
            heading(role), counted(sizes[role], "device") if sizes[role] else "", None, role == OUTSIDE
        )

    uses = role_uses(devices)
    return laid_out(joined((end(one), end(other), service, pairs) for one, other, service, pairs in uses))
