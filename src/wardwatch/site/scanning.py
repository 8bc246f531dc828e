"""Scans traffic for a site, and keeps what it finds."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from wardwatch.baseline.detector import BaselineDetector
from wardwatch.capture.timeline import Inputs, Progress
from wardwatch.detectors.learned import LearnedModel
from wardwatch.errors import InputError
from wardwatch.flows.source import Source
from wardwatch.flows.traffic import Traffic
from wardwatch.incidents.samples import FlowSamples
from wardwatch.pipeline import Scan, Scanner
from wardwatch.site.folder import Site
from wardwatch.site.keeping import Results, keep
from wardwatch.site.lessons import Lessons, load_lessons
from wardwatch.site.model_log import note_verdicts
from wardwatch.sources import open_source

if TYPE_CHECKING:
    from wardwatch.learning.model import Model


def scan_site(
    site: Site, inputs: Inputs | Source, *, model: "Model | None" = None, progress: Progress | None = None
) -> Scan:
    """Scan with all that the site has learned. Dismissed and suppressed incidents are stored but not returned."""
    return scan_and_keep(site, inputs, baseline=baseline_detector(site), model=model, progress=progress)


def baseline_detector(site: Site, lessons: Lessons | None = None) -> BaselineDetector | None:
    learned = site.learned()
    if learned is None:
        return None
    lessons, model = lessons or load_lessons(site), None
    if learned.model_path:
        from wardwatch.site.ensemble import NORMAL, with_verdicts

        if not learned.model_path.is_file():
            raise InputError(f"{learned.model_path} is missing; restore it, or run `wardwatch learn` again")
        model = with_verdicts(learned.model_path, lessons.judged_flows(NORMAL))
        note_verdicts(site, model, lessons)
    return BaselineDetector(learned.baseline, learned.devices, model, site.settings, lessons.relations)


def scan_and_keep(
    site: Site,
    inputs: Inputs | Source,
    *,
    baseline: BaselineDetector | None = None,
    model: "Model | None" = None,
    watchers: Sequence[Callable[[Traffic], None]] = (),
    progress: Progress | None = None,
) -> Scan:
    learned = [LearnedModel(model)] if model else []
    scanner = Scanner(site.settings, learned, baseline=baseline, flows=True, detailed=True)
    samples, assets = FlowSamples(scanner.spans_of_interest), site.assets()  # an absent store shows now
    for traffic in scanner.read(open_source(inputs, progress)):
        samples.add(traffic.metered.closed)
        for watch in watchers:
            watch(traffic)
    result = scanner.result(assets)
    flows, totals = samples.of(result.incidents), scanner.inventory.hourly_totals()
    scored = baseline.scored_hours if baseline else []
    reviewed, dropped = keep(
        site, Results(result.incidents, flows, result.devices, totals, scored_hours=scored)
    )
    warnings = result.summary.warnings + dropped
    warnings += [baseline.drift] if baseline and baseline.drift else []
    hidden = Counter(one.status for one in reviewed if one.is_hidden)
    summary = replace(result.summary, hidden=dict(hidden), warnings=warnings)
    return Scan(summary, result.devices, [one.incident for one in reviewed if not one.is_hidden])
