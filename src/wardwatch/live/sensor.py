"""The live sensor: the scanner of `scan`, run for good, with its findings stored as they come."""

import re
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from threading import Event

from wardwatch.capture.packets import SECOND
from wardwatch.detectors.finding import Severity
from wardwatch.errors import InputError
from wardwatch.flows.source import Source
from wardwatch.flows.summary import Summary
from wardwatch.flows.traffic import Traffic
from wardwatch.live.baselines import Baselines
from wardwatch.live.bookmark import Bookmark
from wardwatch.live.clock import EventClock
from wardwatch.live.feed import PAUSE_SECONDS
from wardwatch.live.health import Vitals
from wardwatch.live.listener import Listener
from wardwatch.live.locks import own_folder
from wardwatch.live.news import HOUR
from wardwatch.live.origins import origin_of
from wardwatch.live.pace import Pace
from wardwatch.live.reporting import Reporter
from wardwatch.live.warm_up import warm_up
from wardwatch.outputs.dispatcher import Dispatcher
from wardwatch.pipeline import Scanner
from wardwatch.site.folder import Site
from wardwatch.site.keeper import Keeper
from wardwatch.site.keeping import Results
from wardwatch.store.incidents import ESCALATED, OPENED, Reviewed
from wardwatch.store.sensors import SensorHealth

# The baseline looks back a day. Rules' incidents stay longer, as they explain some of its hours.
_HOURS_KEPT, _INCIDENTS_KEPT = 26 * HOUR, 28 * HOUR


class Sensor:
    """`source` is an interface, a folder, a file that grows, or `-` for standard input."""

    def __init__(
        self,
        site: Site,
        source: str,
        *,
        learn_days: float | None = None,
        listener: Listener | None = None,
        stop: Event | None = None,
    ) -> None:
        self._site, self._origin, self._learn_days = site, origin_of(source), learn_days
        self._listener, self._stop, settings = listener or Listener(), stop or Event(), site.settings.sensor
        self._vitals = Vitals(
            settings.name, self._origin.name, settings.silence_seconds or self._origin.silence_seconds
        )
        self.keeper = Keeper(site, on_kept=self._announce)
        self.dispatcher = Dispatcher(site, self._health_for_outputs, self._warn)
        self.scanner = Scanner(site.settings, flows=True, detailed=True)
        self._reporter = Reporter(self.scanner, self.keeper)
        self.announced: Counter[Severity] = Counter()
        self._clock, self._forgotten = EventClock(), 0
        self._evicted: dict[str, int] = {}
        self._problems: list[str] = []
        self._reports, self._reviews = Pace(PAUSE_SECONDS / 2, share=0.2), Pace(5, share=0.05)
        self._measurements, self._heartbeats = Pace(1), Pace(10)

    @property
    def health(self) -> SensorHealth:
        return self._vitals.health

    @property
    def lag_seconds(self) -> float:
        return time.time() - self._clock.now / SECOND if self._clock.now else 0

    def stop(self) -> None:
        """Safe to call from another thread or a signal handler. `run` then stores what it has, and returns."""
        self._stop.set()

    def run(self) -> Summary | None:
        """Until it is stopped or its input ends. Returns nothing if there was never anything to read."""
        site = self._site
        with own_folder(site) as folder, self.dispatcher, self.keeper:
            warm_up()
            self._bookmark = Bookmark(folder, self._origin.name)
            self._baselines = Baselines(site, self.scanner, self.keeper, self._listener)
            self._baselines.start(folder, self._learn_days)
            try:
                return self._watch()
            finally:
                self._measure(None, "stopped")

    def _watch(self) -> Summary | None:
        source = self._open()
        self._listener.watching(self._origin.name, self._baselines.is_learning)
        while source is None:
            self._measure(None)
            if self._stop.wait(PAUSE_SECONDS):
                return None
            source = self._open()
        for traffic in self.scanner.read(source):
            for follower in (self._clock, self._reporter, self._bookmark, self._baselines):
                follower.advance(traffic)
            self._work(traffic)
            self._measure(source)
        summary = self._review(whole=True, final=True)
        self._baselines.finish()
        self._measure(source, "stopped")
        return summary

    def _open(self) -> Source | None:
        return self._origin.open(self._site.settings.sensor, self._bookmark.positions(), self._stop)

    def _work(self, traffic: Traffic) -> None:
        if self._reports.is_due:
            with self._reports.running():
                self._reporter.report()
        an_hour_on = abs(self._clock.now - self._forgotten) >= HOUR
        if an_hour_on or self._reviews.is_due or self._baselines.is_ready_to_learn:
            with self._reviews.running():
                summary = self._review(whole=an_hour_on or self._baselines.is_ready_to_learn)
            self._baselines.keep_up(traffic, summary, is_behind=abs(self.lag_seconds) > 300)

    def _review(self, *, whole: bool, final: bool = False) -> Summary:
        now = self._clock.now
        scan, is_kept = self._reporter.review(now, self._baselines.detector, whole=whole, final=final)
        self._evicted = scan.summary.evicted
        if whole:
            self._forgotten = now
        if whole and is_kept:  # nothing is let go of before it is stored for good
            with self._listener.tolerating():
                self._bookmark.save()
            self._forget(now // HOUR * HOUR)
        if final and not is_kept:
            raise InputError(f"the last findings could not be stored: {self.keeper.problem}")
        return scan.summary

    def _forget(self, now: int) -> None:
        for detector in self.scanner.detectors:
            detector.forget(now - _INCIDENTS_KEPT)
        self._reporter.forget(now - _INCIDENTS_KEPT)
        self.scanner.inventory.forget(now - _HOURS_KEPT)
        if self._baselines.detector:
            self._baselines.detector.forget(now - _HOURS_KEPT)

    def _measure(self, source: Source | None, state: str | None = None) -> None:
        if not (state or self._measurements.is_due):
            return
        before = self.health
        with self._measurements.running():
            summary = source.summary() if source else None
            drift = self._baselines.detector.drift if self._baselines.detector else None
            problems = [
                *(summary.warnings + summary.damage if summary else ()),
                *filter(None, (self.keeper.problem, drift)),
            ]
            state = state or ("learning" if self._baselines.is_learning else "watching")
            self._vitals.measure(summary, self._origin.drops, self._evicted, problems, state)
        self._warn(
            [warning for warning in self.health.warnings if _gist(warning) not in map(_gist, before.warnings)]
        )
        if self._heartbeats.is_due or self.health.state != before.state:
            with self._heartbeats.running():
                self.keeper.keep(Results(self._vitals.notices(), health=self.health, live=True))

    def _health_for_outputs(self) -> SensorHealth:
        """A SIEM must not take a lack of alarms for calm while none can reach it."""
        is_blocked = self.keeper.is_blocked and self.health.state != "stopped"
        return replace(self.health, state="blocked") if is_blocked else self.health

    def _announce(self, revised: Sequence[Reviewed], warnings: list[str]) -> None:
        for one in revised:
            if one.event in (OPENED, ESCALATED) and not one.is_hidden:
                self.announced[one.incident.severity] += 1
                with self._listener.tolerating():
                    self._listener.incident(one.incident, self._reporter.devices_of(one.incident))
        self._warn(warnings)

    def _warn(self, warnings: list[str]) -> None:
        for warning in warnings:
            with suppress(OSError):
                self._listener.warning(warning)


def _gist(warning: str) -> str:
    """A warning is not told again just because a number in it has changed."""
    return re.sub(r"\d+%", "", warning)
