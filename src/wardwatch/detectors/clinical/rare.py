"""The base of detectors whose events are so rare that most runs of ticks have none."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
import polars as pl

from wardwatch.columns import frame_of
from wardwatch.detectors.counting import CountingDetector
from wardwatch.detectors.finding import MAX_LISTED, Finding, Severity
from wardwatch.detectors.ledger import Case
from wardwatch.detectors.phrases import all_of, between, is_one_of
from wardwatch.flows.traffic import Traffic
from wardwatch.kernels import Table
from wardwatch.protocols.messages import App, Kind
from wardwatch.settings import Settings


class RareDetector(CountingDetector):
    """Builds no frame until there is something to put in it.

    A subclass that lists `device`, the host whose data or name was misused, has it named among the targets.
    """

    kinds: ClassVar[tuple[Kind, ...]] = ()

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._rows: Table = None
        self._unsettled_tick: int | None = None

    def pick(self, traffic: Traffic) -> Table:
        """The rows that events are made from: by default the messages of the class's `kinds`."""
        rows = traffic.inspected.rows
        kinds = rows["kind"].copy()
        return rows[np.logical_or.reduce([kinds == kind.value for kind in self.kinds])]

    def weigh(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        """Turn the rows into events, which they already are if they have a `weight`."""
        return rows

    def is_doubtful(self, case: Case) -> bool:
        """Whether a harmless cause is as likely, so that the finding is listed but is no alarm."""
        return False

    def advance(self, traffic: Traffic) -> None:
        self._rows = self.pick(traffic)
        if len(self._rows):
            self._unsettled_tick = int(self._rows["tick"][-1])
        if self._unsettled_tick is not None:
            super().advance(traffic)
            if self._unsettled_tick < traffic.tick:
                self._unsettled_tick = None

    def events(self, traffic: Traffic) -> pl.LazyFrame:
        port = pl.min_horizontal("src_port", "dst_port")
        return self.weigh(frame_of(self._rows).lazy().with_columns(first="time", last="time", port=port))

    def packet_filter(self, case: Case) -> str:
        return all_of(between(case), is_one_of("tcp.port", case.values["port"].top))

    def _finding(self, case: Case) -> Finding:
        finding = super()._finding(case)
        devices = case.addresses("device") if "device" in self.listed else []
        return replace(
            finding,
            severity=min(finding.severity, Severity.LOW) if self.is_doubtful(case) else finding.severity,
            sources=[address for address in finding.sources if address not in devices],
            targets=list(dict.fromkeys(devices + finding.targets))[:MAX_LISTED],
        )


def protocol(case: Case) -> App:
    return App(case["app"])
