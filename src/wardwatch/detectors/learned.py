"""Scores every closed flow with a trained model."""

import re
from typing import TYPE_CHECKING

import polars as pl

from wardwatch.addresses import address_column, address_text
from wardwatch.detectors.finding import Finding, Severity
from wardwatch.detectors.ledger import Case, Ledger
from wardwatch.detectors.phrases import CHECK_WITH_STAFF, between, counted, span
from wardwatch.errors import InputError
from wardwatch.flows import schema
from wardwatch.flows.fitting import Fitting
from wardwatch.flows.traffic import Traffic

if TYPE_CHECKING:
    from wardwatch.learning.model import Model

ALARM_FLOWS = 3  # fewer flagged flows are a notice: any model errs on a few flows in a thousand
_KINDS = {"scan": "scan|recon|probe|sweep", "flood": "flood|d?dos", "brute-force": "brute|guess"}
_KINDS |= {kind: kind for kind in ("tunnel", "spoofing", "beacon", "exfiltration", "tampering")}
_ADVICE = (
    "A model only knows the traffic that it was trained on. Look at these flows, and compare them with what "
    f"the device usually does. {CHECK_WITH_STAFF}"
)


class LearnedModel:
    name = "model"

    def __init__(self, model: "Model") -> None:
        if model.flow_schema is None:
            raise InputError(
                f"the model was trained on {model.table or 'another table'}, whose columns a capture does not "
                "have; train it on the output of `wardwatch flows --labels`"
            )
        if model.flow_schema != schema.VERSION:
            raise InputError(
                f"the model was trained on version {model.flow_schema} of the flow features, and this Wardwatch "
                f"makes version {schema.VERSION}; write the flows and train it again"
            )
        self._scorer, self.fitting = model.stream(), Fitting(model.features)
        self._ledger = Ledger(("subject", "label"), ("score_millionths",), ("src", "dst"))

    @property
    def evicted(self) -> int:
        return self._ledger.evicted

    def advance(self, traffic: Traffic) -> None:
        closed = self.fitting.of(traffic.metered.closed)
        if not len(closed.flows):
            return
        flows = closed.flows
        answers = self._scorer.predict(schema.flow_frame(closed)).with_columns(
            src=address_column(flows["src_high"], flows["src_low"]),
            dst=address_column(flows["dst_high"], flows["dst_low"]),
            first=pl.Series(flows["start"]),
            last=pl.Series(flows["end"]),
            noticed=pl.Series(flows["tick"]),
        )
        flagged = answers.filter(pl.col("attack") == 1)
        floods = [label for label in flagged["label"].unique() if _kind_of(label) == "flood"]
        self._ledger.add(
            flagged.with_columns(
                subject=pl.when(pl.col("label").is_in(floods)).then("dst").otherwise("src"),
                score_millionths=(pl.col("score") * 1e6).round(),
            )
        )

    def findings(self) -> list[Finding]:
        return [self._finding(case) for case in self._ledger.cases()]

    def forget(self, before: int) -> None:
        self._ledger.forget(before)

    def _finding(self, case: Case) -> Finding:
        return Finding(
            kind=_kind_of(case["label"]),
            subject=address_text(case["subject"]),
            detector=self.name,
            severity=Severity.MEDIUM if case["events"] >= ALARM_FLOWS else Severity.LOW,
            noticed=case["noticed"],
            first=case["first"],
            last=case["last"],
            sources=case.addresses("src"),
            targets=case.addresses("dst"),
            summary=(
                f"The model took {counted(case['events'], 'flow')} from {case.hosts('src', 'addresses')} to "
                f"{case.hosts('dst')} in {span(case)} for '{case['label']}'."
            ),
            evidence={
                "label": case["label"],
                "flows": case["events"],
                "mean_score": round(case["score_millionths"] / case["events"] / 1e6, 3),
            },
            advice=_ADVICE,
            technique=None,
            magnitude=case["events"],
            packet_filter=between(case) or "ip || ipv6",
        )


def _kind_of(label: str) -> str:
    return next((kind for kind, words in _KINDS.items() if re.search(words, label, re.IGNORECASE)), "anomaly")
