"""The one way from captures and logs to devices and incidents."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from operator import methodcaller
from typing import TYPE_CHECKING

import polars as pl

from wardwatch.capture.timeline import Inputs, Progress
from wardwatch.detectors.arp_spoofing import ArpSpoofing
from wardwatch.detectors.finding import Detector, Finding
from wardwatch.detectors.learned import LearnedModel
from wardwatch.detectors.registry import DETECTORS, POSING_DETECTORS, without_evidence
from wardwatch.devices.assets import Assets, with_asset
from wardwatch.devices.device import Device
from wardwatch.devices.inventory import Inventory
from wardwatch.flows.meter import BATCH_ROWS
from wardwatch.flows.source import Source
from wardwatch.flows.summary import Summary
from wardwatch.flows.traffic import Traffic
from wardwatch.incidents.incident import ALARM, Incident, group_findings
from wardwatch.incidents.samples import spans_of
from wardwatch.settings import Settings
from wardwatch.sources import open_source
from wardwatch.threads import in_background

if TYPE_CHECKING:
    from wardwatch.baseline.detector import BaselineDetector
    from wardwatch.learning.model import Model

_STAGE_THREADS = 2
_NO_DEVICES = "no device was seen in the logs; if the network has public addresses, set home_networks"


@dataclass(frozen=True)
class Scan:
    summary: Summary
    devices: list[Device]
    incidents: list[Incident]


def scan(
    inputs: Inputs | Source,
    *,
    settings: Settings | None = None,
    model: "Model | None" = None,
    detectors: Sequence[Detector] = (),
    assets: Assets | None = None,
    peers: bool = False,
    progress: Progress | None = None,
    batch_rows: int = BATCH_ROWS,
) -> Scan:
    """Scan captures or logs, folders of them, or `-` for standard input, as one timeline.

    With `peers`, each device lists those that it spoke with. `detectors` run beside the built-in ones.
    """
    learned = [*detectors, *([LearnedModel(model)] if model else [])]
    scanner = Scanner(
        settings or Settings(), learned, flows=bool(model), detailed=peers, batch_rows=batch_rows
    )
    for _ in scanner.read(open_source(inputs, progress)):
        pass
    return scanner.result(assets or {})


class Scanner:
    """One pass over a timeline. With `flows`, its traffic includes closed flows with their features."""

    def __init__(
        self,
        settings: Settings,
        more_detectors: Sequence[Detector] = (),
        *,
        baseline: "BaselineDetector | None" = None,
        flows: bool,
        detailed: bool,
        batch_rows: int = BATCH_ROWS,
    ) -> None:
        self.detectors: list[Detector] = [*(detector(settings) for detector in DETECTORS), *more_detectors]
        self.inventory = Inventory(settings, detailed)
        self._spoofing = next(detector for detector in self.detectors if isinstance(detector, ArpSpoofing))
        self._with_flows, self._batch_rows = flows, batch_rows
        self.use_baseline(baseline)

    def use_baseline(self, baseline: "BaselineDetector | None") -> None:
        """A live sensor may change it between two runs of ticks."""
        self._baseline = baseline
        if baseline:
            self._spoofing.learned_owners = baseline.roster.owners()

    def read(self, source: Source) -> Iterator[Traffic]:
        """Yields each run of ticks, once the inventory and the detectors have taken it in."""
        self._source = source
        observed = source.traffic(flows=self._with_flows, batch_rows=self._batch_rows)
        # The stages share no state, and spend their time in Polars and kernels, which release the GIL.
        with ThreadPoolExecutor(_STAGE_THREADS) as threads:
            for traffic in in_background(observed, ahead=1):
                stages = [self.inventory, *reversed(self._all_detectors())]  # the slowest first
                list(threads.map(methodcaller("advance", traffic), stages))
                yield traffic

    def spans_of_interest(self) -> pl.DataFrame:
        """For `FlowSamples`: what is, or may yet become, part of an incident."""
        spans = spans_of(group_findings(self.findings()))
        return pl.concat([spans, self._baseline.spans_of_interest()]) if self._baseline else spans

    def result(self, assets: Assets) -> Scan:
        findings = self.findings()
        self.inventory.false_claims = self._spoofing.false_claims
        posers = [one for one in findings if one.detector in POSING_DETECTORS and one.severity >= ALARM]
        devices = self.inventory.devices({address for one in posers for address in one.sources})
        devices = [with_asset(device, assets) for device in devices]
        findings += self._baseline.findings(group_findings(findings), devices) if self._baseline else []
        incidents = group_findings(findings, devices)
        evicted = {"inventory": self.inventory.evicted} | {
            one.name: one.evicted for one in self._all_detectors()
        }
        summary = self._source.summary()
        evicted = summary.evicted | {name: count for name, count in evicted.items() if count}
        summary = replace(summary, evicted=evicted, not_run=self._not_run(summary))
        if summary.flows and summary.rows and not devices:
            summary = replace(summary, warnings=[*summary.warnings, _NO_DEVICES])
        return Scan(summary, devices, incidents)

    def _not_run(self, summary: Summary) -> dict[str, str]:
        reasons: dict[str, str | None] = {**without_evidence(summary.lacking)}
        reasons |= {
            one.name: one.fitting.left_out() for one in self.detectors if isinstance(one, LearnedModel)
        }
        if self._baseline:
            reasons["site-model"] = self._baseline.model_left_out
        return {name: reason for name, reason in reasons.items() if reason}

    def findings(self) -> list[Finding]:
        """Of all detectors but the baseline's. Far quicker than `result`."""
        return [finding for detector in self.detectors for finding in detector.findings()]

    def _all_detectors(self) -> "list[Detector | BaselineDetector]":
        return [*self.detectors, self._baseline] if self._baseline else [*self.detectors]
