"""The base of detectors that count events against a threshold."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import polars as pl

from wardwatch.addresses import address_text, within
from wardwatch.detectors.finding import Finding, Severity, Technique
from wardwatch.detectors.ledger import Case, Ledger
from wardwatch.detectors.window import Window
from wardwatch.flows.traffic import Traffic
from wardwatch.grouping import key_of
from wardwatch.settings import KnownHost, Settings
from wardwatch.settings.thresholds import Threshold

_UNEXPECTED = -1
_EXPECTED_ADVICE = "Nothing, if this matches its schedule. If it does not, ask the team that runs it."


class CountingDetector(ABC):
    """A subclass picks events out of the traffic, and puts a case into words.

    Events are counted for each value of `counted_by`. Those in a window that reaches the detector's
    threshold are added up for each value of `grouped_by`, and each such case is one finding.
    """

    name: ClassVar[str]  # with underscores for hyphens, also the name of its threshold in the settings
    kind: ClassVar[str]
    severity: ClassVar[Severity]
    technique: ClassVar[Technique | None]
    advice: ClassVar[str]
    counted_by: ClassVar[tuple[str, ...]]
    grouped_by: ClassVar[tuple[str, ...]]  # the first is the incident's subject
    distinct: ClassVar[tuple[str, ...]] = ()  # events that agree in these count once
    sums: ClassVar[tuple[str, ...]] = ()
    listed: ClassVar[tuple[str, ...]] = ()  # whose different values are kept, besides `src` and `dst`
    expected_of: ClassVar[tuple[str, ...]] = ()  # lists of known hosts in the settings
    threshold: Threshold  # a detector from outside this package gives its own

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.threshold = getattr(settings.thresholds, self.name.replace("-", "_"), None) or self.threshold
        self._known: list[KnownHost] = [host for role in self.expected_of for host in getattr(settings, role)]
        self._window = Window(self.threshold.count, self.threshold.seconds)
        self._ledger = Ledger((*self.grouped_by, "known"), self.sums, ("src", "dst", *self.listed))
        self._columns = self._event_columns()

    @abstractmethod
    def events(self, traffic: Traffic) -> pl.LazyFrame:
        """Rows with `tick`, `first`, `last`, `src`, `dst`, `weight`, and the columns that the class names."""

    @abstractmethod
    def sentence(self, case: Case) -> str: ...

    @abstractmethod
    def evidence(self, case: Case) -> dict[str, Any]: ...

    @abstractmethod
    def packet_filter(self, case: Case) -> str: ...

    @property
    def evicted(self) -> int:
        return self._window.evicted + self._ledger.evicted

    def advance(self, traffic: Traffic) -> None:
        events = self.events(traffic).with_columns(known=self._known_host()).select(self._columns)
        flagged = self._window.advance(events.collect(engine="in-memory"), traffic.tick)
        if flagged is not None:
            self._ledger.add(flagged)

    def findings(self) -> list[Finding]:
        return [self._finding(case) for case in self._ledger.cases()]

    def forget(self, before: int) -> None:
        self._ledger.forget(before)

    def _event_columns(self) -> list[pl.Expr]:
        names = dict.fromkeys(("tick", "first", "last", "src", "dst", "known"))
        names |= dict.fromkeys((*self.grouped_by, *self.sums, *self.listed))
        columns = [*map(pl.col, names), pl.col("weight").cast(pl.Float32)]
        columns.append(key_of(*self.counted_by, "known").alias("key"))
        if self.distinct:
            columns.append(key_of(*self.counted_by, "known", *self.distinct).alias("item"))
        return columns

    def _known_host(self) -> pl.Expr:
        """The number of the known host within whose scope an event falls."""
        matches = (
            pl.when(within(pl.col("src"), host.addresses) & within(pl.col("dst"), host.scope)).then(number)
            for number, host in enumerate(self._known)
        )
        return pl.coalesce(*matches, pl.lit(_UNEXPECTED)).cast(pl.Int32)

    def _finding(self, case: Case) -> Finding:
        subject = case[self.grouped_by[0]]
        subject = address_text(subject) if self.grouped_by[0] in ("src", "dst") else subject
        summary, severity, advice = self.sentence(case), self.severity, self.advice
        if case["known"] != _UNEXPECTED:
            name = self._known[case["known"]].name
            subject, severity, advice = f"{subject} as {name}", Severity.INFO, _EXPECTED_ADVICE
            summary = f"{summary.removesuffix('.')}, as expected of {name}."
        ports = case.values.get("dst_port")
        return Finding(
            kind=self.kind,
            subject=subject,
            detector=self.name,
            severity=severity,
            noticed=case["noticed"],
            first=case["first"],
            last=case["last"],
            sources=case.addresses("src"),
            targets=case.addresses("dst"),
            summary=summary,
            evidence={**self.evidence(case), "threshold": self.threshold.model_dump()},
            advice=advice,
            technique=self.technique,
            packet_filter=self.packet_filter(case),
            magnitude=case.row.get("amount", case["events"]),
            relations=tuple(f"{self.name} {port}" for port in ports.top)
            if ports and ports.count <= len(ports.top)
            else (self.name,),
        )
