"""The one way from captures to flows, devices and incidents."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from wardwatch.capture.timeline import Inputs, Progress, Timeline
from wardwatch.detectors.arp_spoofing import ArpSpoofing
from wardwatch.detectors.finding import Detector
from wardwatch.detectors.learned import LearnedModel
from wardwatch.detectors.registry import DETECTORS
from wardwatch.devices.inventory import Device, Inventory
from wardwatch.flows.inspector import Inspector
from wardwatch.flows.meter import BATCH_ROWS, Meter
from wardwatch.flows.state import MAX_OPEN_FLOWS
from wardwatch.flows.summary import Summary, summarise
from wardwatch.flows.traffic import observe
from wardwatch.incidents.incident import Incident, group_findings
from wardwatch.settings import Settings
from wardwatch.threads import in_background

if TYPE_CHECKING:
    from wardwatch.learning.model import Model


@dataclass(frozen=True)
class Scan:
    summary: Summary
    devices: list[Device]
    incidents: list[Incident]


def scan(
    inputs: Inputs,
    *,
    settings: Settings | None = None,
    model: "Model | None" = None,
    progress: Progress | None = None,
    batch_rows: int = BATCH_ROWS,
) -> Scan:
    """Scan capture files, folders of them, or `-` for standard input, as one timeline."""
    settings = settings or Settings()
    detectors: list[Detector] = [detector(settings) for detector in DETECTORS]
    if model is not None:
        detectors.append(LearnedModel(model))
    timeline, inventory = Timeline(inputs, progress), Inventory(settings)
    meter = Meter(activity=True, closed=model is not None, batch_rows=batch_rows)
    inspector = Inspector(MAX_OPEN_FLOWS, batch_rows)
    for traffic in in_background(observe(in_background(timeline), meter, inspector)):
        inventory.advance(traffic)
        for detector in detectors:
            detector.advance(traffic)
    evicted = inspector.losses | {"devices": inventory.evicted} | {one.name: one.evicted for one in detectors}
    spoofing = next(detector for detector in detectors if isinstance(detector, ArpSpoofing))
    return Scan(
        summarise(meter, timeline.reading, evicted),
        inventory.devices(spoofing.false_claims),
        group_findings(finding for detector in detectors for finding in detector.findings()),
    )
