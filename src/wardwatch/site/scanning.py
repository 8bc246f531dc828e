"""Scans traffic for a site, and keeps what it finds."""

from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING

from wardwatch.capture.timeline import Inputs, Progress, Timeline
from wardwatch.detectors.finding import Detector
from wardwatch.detectors.learned import LearnedModel
from wardwatch.incidents.samples import FlowSamples
from wardwatch.pipeline import Scan, Scanner
from wardwatch.site.folder import Site
from wardwatch.site.review import Standing
from wardwatch.store import devices, incidents, retention

if TYPE_CHECKING:
    from wardwatch.learning.model import Model


def scan_site(
    site: Site, inputs: Inputs, *, model: "Model | None" = None, progress: Progress | None = None
) -> Scan:
    """Incidents that are dismissed or suppressed are stored, and left out of the result."""
    detectors: list[Detector] = [LearnedModel(model)] if model else []
    scanner = Scanner(site.settings, detectors, flows=True, detailed=True)
    samples = FlowSamples(scanner.incidents)
    for traffic in scanner.read(Timeline(inputs, progress)):
        samples.add(traffic.metered.closed)
    result = scanner.result(site.assets())
    flows, totals = samples.of(result.incidents), scanner.inventory.hourly_totals()
    with site.store.writing() as connection:
        devices.save_devices(connection, site.network, result.devices)
        devices.save_hourly_totals(connection, site.network, totals)
        stored = [
            incidents.save_incident(connection, site.network, one, flows.get(one.id))
            for one in result.incidents
        ]
        reviewed = list(map(Standing(connection, site.network).review, stored))
        warnings = result.summary.warnings + retention.prune(connection, site.settings.retention)
    hidden = Counter(one.status for one in reviewed if one.is_hidden)
    summary = replace(result.summary, hidden=dict(hidden), warnings=warnings)
    return Scan(summary, result.devices, [one.incident for one in reviewed if not one.is_hidden])
