"""Compares each learned device's traffic with its baseline."""

from collections.abc import Collection, Sequence
from ipaddress import ip_address
from typing import TYPE_CHECKING

import polars as pl

from wardwatch.addresses import address_number
from wardwatch.baseline import notices
from wardwatch.baseline.baseline import Baseline
from wardwatch.baseline.cases import cases_in
from wardwatch.baseline.drift import ScoredHour, drift_warning, scored_hours
from wardwatch.baseline.explained import is_explained
from wardwatch.baseline.habits import with_parties
from wardwatch.baseline.hours import Hours
from wardwatch.baseline.lessons import without_lessons
from wardwatch.baseline.roster import device_key
from wardwatch.baseline.silence import active_slots
from wardwatch.baseline.surprise import FAINT, SIGNS, with_signs
from wardwatch.baseline.unlike import Unlike, discounted_where_known
from wardwatch.baseline.wording import finding_of
from wardwatch.detectors.finding import Finding, Severity
from wardwatch.devices.device import Device
from wardwatch.flows.traffic import Traffic
from wardwatch.incidents.incident import Incident
from wardwatch.protocols.messages import Kind
from wardwatch.settings import Settings
from wardwatch.tally import Tally

if TYPE_CHECKING:
    from wardwatch.learning.model import Model

MAX_SUSPECT_ROWS, MAX_ACTIVE_ROWS, MAX_CLAIMS = 200_000, 1_000_000, 100_000


class BaselineDetector:
    """`learned` are the baseline's devices, and `lessons` the relations of incidents dismissed as false alarms."""

    name = "baseline"

    def __init__(
        self,
        baseline: Baseline,
        learned: Sequence[Device],
        model: "Model | None",
        settings: Settings,
        lessons: Collection[str] = (),
    ) -> None:
        self._baseline, self._settings, self._lessons = baseline, settings, lessons
        self._learned = {device_key(device): device for device in learned}
        self.roster, self._hours = baseline.roster, Hours(settings)
        self._unlike = Unlike(model, baseline.roster, settings) if model else None
        self._claims = Tally(("mac", "address"), cap=MAX_CLAIMS)
        self._suspects: list[pl.DataFrame] = []
        self._active: list[pl.DataFrame] = []
        self._dropped = 0
        self.scored_hours: list[ScoredHour] = []  # set by `findings`

    @property
    def drift(self) -> str | None:
        return drift_warning(self.scored_hours)

    @property
    def evicted(self) -> int:
        return self._dropped + self._hours.evicted + (self._unlike.evicted if self._unlike else 0)

    @property
    def model_left_out(self) -> str | None:
        return self._unlike.fitting.left_out() if self._unlike else None

    def advance(self, traffic: Traffic) -> None:
        self._claims.add(traffic.messages(Kind.CLAIM, Kind.LEASE))
        if self._unlike:
            self._unlike.advance(traffic.metered.closed)
        if (hours := self._hours.advance(traffic)) is not None:
            for parts, part, cap in zip(
                (self._suspects, self._active),
                self._assess(hours),
                (MAX_SUSPECT_ROWS, MAX_ACTIVE_ROWS),
                strict=True,
            ):
                parts.append(part)
                if (excess := sum(map(len, parts)) - cap) > cap // 4:
                    self._dropped += excess
                    parts[:] = [_most_worth_keeping(pl.concat(parts), cap)]

    def findings(
        self, others: Sequence[Incident], devices: Sequence[Device], signs: Collection[str] = SIGNS
    ) -> list[Finding]:
        """Leaves out the traffic that `others` explain."""
        suspects, active = self._assess(self._hours.unfinished())
        suspects, active = pl.concat([*self._suspects, suspects]), pl.concat([*self._active, active])
        suspects = suspects.with_columns(
            pl.col(sign) * (sign in signs) for sign in SIGNS if sign != "channel"
        )
        flagged = None
        if self._unlike and "unlike" in signs:
            flagged = self._hours.named(self._unlike.rows(self._claims.rows()))
            flagged = discounted_where_known(flagged, suspects) if "new_peer" in signs else flagged
            flagged = self._unexplained(pl.concat([suspects.clear(), flagged], how="diagonal"), others)
        rows = self._baseline.scored(self._unexplained(suspects, others), flagged)
        threshold = self._baseline.threshold(self._settings.false_alarms_per_device_day)
        self.scored_hours = scored_hours(rows, active, self._baseline)
        known = self._learned.keys() | set(self.roster.addresses["address"])
        by_key = {device_key(device): device for device in devices}
        new = [one for key, one in by_key.items() if key not in known and not self._was_learned_bare(one)]
        return [
            *(finding_of(case, threshold, self.name) for case in cases_in(rows, threshold)),
            *notices.new_devices(new),
            *notices.silent(
                active, self._baseline.habits.devices, self._baseline.longest_silence, self._learned | by_key
            ),
        ]

    def _was_learned_bare(self, device: Device) -> bool:
        """By its address alone. A log shows a MAC only when a lease is renewed."""
        return any(address_number(ip_address(address)) in self._learned for address in device.addresses)

    def forget(self, before: int) -> None:
        """Drop the hours before this time, in nanoseconds."""
        self._hours.forget(before)
        if self._unlike:
            self._unlike.forget(before)
        for parts in filter(None, (self._suspects, self._active)):
            parts[:] = [pl.concat(parts).filter(pl.col("last") >= before)]

    def take_verdicts_of(self, other: "BaselineDetector") -> None:
        """`other` has the same baseline and newer verdicts. The hours seen so far stay."""
        self._lessons = other._lessons
        if self._unlike and other._unlike:
            self._unlike.scorer = other._unlike.scorer

    def spans_of_interest(self) -> pl.DataFrame:
        """For `FlowSamples`: the hours of relations that have shown a sign so far. Each pair of hosts is a group."""
        suspects = pl.concat([*self._suspects, self._assess(self._hours.unfinished())[0]])
        spans = suspects.group_by(src="address", dst="peer").agg(pl.min("first"), pl.max("last"))
        return spans.with_columns(group=-1 - pl.int_range(pl.len()))

    def _assess(self, hours: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        rows = with_parties(hours, self.roster, self._settings, self._claims.rows())
        return with_signs(rows, self._baseline.habits), active_slots(rows)

    def _unexplained(self, rows: pl.DataFrame, others: Sequence[Incident]) -> pl.DataFrame:
        accounted = [
            incident for incident in others if incident.severity != Severity.LOW
        ]  # alarms, and known hosts
        return without_lessons(rows.filter(~is_explained(rows, accounted)), self._lessons)


def _most_worth_keeping(rows: pl.DataFrame, cap: int) -> pl.DataFrame:
    signs = [sign for sign in SIGNS if sign in rows.columns]
    return rows.top_k(cap, by=[*([pl.sum_horizontal(signs) > 2 * FAINT] if signs else []), "hour"])
