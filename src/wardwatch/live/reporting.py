"""Hands what a running scanner has found to the store: rules' incidents at once, and the rest at each review."""

import polars as pl

from wardwatch.baseline.detector import BaselineDetector
from wardwatch.baseline.drift import ScoredHour
from wardwatch.capture.packets import SECOND
from wardwatch.devices.device import Device
from wardwatch.flows.traffic import Traffic
from wardwatch.incidents.incident import Incident, group_findings
from wardwatch.incidents.samples import FLOWS_PER_INCIDENT, FlowSamples
from wardwatch.live.news import News, key_of
from wardwatch.live.pace import Pace
from wardwatch.pipeline import Scan, Scanner
from wardwatch.site.keeper import Keeper
from wardwatch.site.keeping import Results

_LATE_TOTALS = 60 * SECOND


class Reporter:
    def __init__(self, scanner: Scanner, keeper: Keeper) -> None:
        self._scanner, self._keeper = scanner, keeper
        self._news, self._samples = News(), FlowSamples(scanner.spans_of_interest)
        self._sampled: dict[tuple[str, str], int] = {}  # how many flows the store has of each incident
        self._holders: dict[str, list[Device]] = {}
        self._inventory_pace, self._inventory_until = Pace(10, share=0.01), 0

    def advance(self, traffic: Traffic) -> None:
        self._samples.add(traffic.metered.closed)

    def report(self) -> None:
        """Quick: it leaves out the baseline, and names the devices that the last review knew."""
        findings = self._scanner.findings()
        addresses = {address for one in findings for address in one.sources + one.targets}
        devices = {one.id: one for address in addresses for one in self._holders.get(address, ())}
        grown = self._news.grown(group_findings(findings, devices.values()))
        if grown and self._keeper.keep(Results(grown, live=True)):
            self._news.note(grown)

    def review(
        self, now: int, baseline: BaselineDetector | None, *, whole: bool, final: bool = False
    ) -> tuple[Scan, bool]:
        """Also returns whether all is stored for good, the inventory too if it is `whole`."""
        scan = self._scanner.result(self._keeper.lessons.assets)
        self._holders = {}
        for device in scan.devices:
            for address in device.addresses:
                self._holders.setdefault(address, []).append(device)
        news = [
            one
            for one in self._news.changed(scan.incidents, now, final)
            if whole or self._news.is_urgent(one)
        ]
        superseded = self._news.superseded(scan.incidents, news)
        unchanged = [one for one in scan.incidents if self._news.has_kept(one)]
        samples = self._fuller_samples(news + unchanged)
        results = Results(
            news + [one for one in unchanged if one.id in samples], samples, superseded=superseded, live=True
        )
        is_kept = not (results.incidents or superseded) or self._keeper.keep(results)
        if is_kept:
            self._news.note(news, superseded, now)
            self._sampled = {
                key_of(one): len(samples[one.id]) if one.id in samples else self._sampled.get(key_of(one), 0)
                for one in scan.incidents
            }
        if whole or self._inventory_pace.is_due:
            with self._inventory_pace.running():
                is_kept &= self._keep_inventory(scan.devices, baseline.scored_hours if baseline else [], now)
        return scan, is_kept

    def devices_of(self, incident: Incident) -> list[Device]:
        holders = self._holders
        return [one for address in incident.sources + incident.targets for one in holders.get(address, ())]

    def forget(self, before: int) -> None:
        self._news.forget(before)

    def _fuller_samples(self, incidents: list[Incident]) -> dict[str, pl.DataFrame]:
        """Flows count once they have closed, which may be long after their incident last grew."""
        had = {one.id: self._sampled.get(key_of(one), 0) for one in incidents}
        wanting = [one for one in incidents if had[one.id] < FLOWS_PER_INCIDENT]
        samples = self._samples.of(wanting) if wanting else {}
        return {key: flows for key, flows in samples.items() if len(flows) > had[key]}

    def _keep_inventory(self, devices: list[Device], scored: list[ScoredHour], now: int) -> bool:
        since = min(self._inventory_until, now) - _LATE_TOTALS
        totals = self._scanner.inventory.hourly_totals().filter(pl.col("last") >= since)
        active = set(totals["device"])
        seen = [one for one in devices if one.last_seen >= since or one.id in active]
        is_kept = not seen or self._keeper.keep(
            Results(devices=seen, hourly_totals=totals, scored_hours=scored, live=True)
        )
        self._inventory_until = now if is_kept else self._inventory_until
        return is_kept
