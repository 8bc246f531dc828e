"""A host tries one DICOM AE title after another, which is all the password that many archives have."""

from typing import Any

import polars as pl

from wardwatch.detectors.clinical.rare import RareDetector
from wardwatch.detectors.finding import Severity, Technique
from wardwatch.detectors.ledger import Case
from wardwatch.detectors.phrases import CHECK_WITH_STAFF, span
from wardwatch.protocols.messages import Kind


class TitleGuessing(RareDetector):
    name = "title-guessing"
    kind = "brute-force"
    severity = Severity.HIGH
    technique = Technique("T1110.001", "Brute Force: Password Guessing")
    advice = (
        "Look in the target's log for an association that it accepted from this source, and for what was then "
        f"queried or retrieved. Then find out whose computer the source is. {CHECK_WITH_STAFF}"
    )
    kinds = (Kind.TITLE_REFUSED,)
    counted_by = ("src",)
    grouped_by = ("src", "app")
    distinct = ("digest",)  # a misconfigured modality retries one pair of titles
    listed = ("port", "digest")
    expected_of = ("scanners",)

    def weigh(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        return rows.with_columns(weight=1)

    def sentence(self, case: Case) -> str:
        return (
            f"{case.hosts('src')} tried {case.values['digest']} different DICOM AE titles that "
            f"{case.hosts('dst')} refused, in {span(case)}."
        )

    def evidence(self, case: Case) -> dict[str, Any]:
        return {"refusals": case["events"], "titles": case.values["digest"].count}
