"""A host lists a whole DICOM archive with a wildcard query, and then fetches study after study."""

from typing import Any

import polars as pl

from wardwatch.detectors.clinical.rare import RareDetector
from wardwatch.detectors.finding import Severity, Technique
from wardwatch.detectors.ledger import Case
from wardwatch.detectors.phrases import CHECK_WITH_STAFF, counted, span
from wardwatch.protocols.messages import Kind
from wardwatch.settings import Settings

MAX_SEARCHERS = 10_000
_AFTER_QUERY_TICKS = 3600


class BulkRetrieval(RareDetector):
    name = "bulk-retrieval"
    kind = "exfiltration"
    severity = Severity.HIGH
    technique = Technique("T1213", "Data from Information Repositories")
    advice = (
        "Ask the PACS administrator whether a migration or a research export was planned; if so, list the source "
        "under integrations in the settings. If not, the archive's audit log shows whose studies were taken, and "
        f"your privacy officer needs to know. {CHECK_WITH_STAFF}"
    )
    kinds = (Kind.WILDCARD_QUERY, Kind.RETRIEVAL, Kind.RETRIEVED)
    counted_by = ("src",)
    grouped_by = ("src",)
    distinct = ("digest",)
    sums = ("further_studies", "objects", "unbounded")
    listed = ("port", "digest")
    expected_of = ("integrations",)

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._queries: pl.DataFrame | None = None  # the last of each host
        self._forgotten = 0

    @property
    def evicted(self) -> int:
        return super().evicted + self._forgotten

    def weigh(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        """Studies count, since one may have thousands of images; but a retrieval of everything names none."""
        kind, value = pl.col("kind"), pl.col("value")
        is_query, is_total = kind == Kind.WILDCARD_QUERY.value, kind == Kind.RETRIEVED.value
        messages = rows.collect() if self._queries is None else pl.concat([self._queries, rows.collect()])
        queries = messages.filter(is_query).unique("src", keep="last", maintain_order=True)
        self._forgotten += max(0, queries.height - MAX_SEARCHERS)
        self._queries = queries.tail(MAX_SEARCHERS)

        def of_last_query(column: str) -> pl.Expr:
            return pl.when(is_query).then(column).forward_fill().over("src")

        of_everything = (of_last_query("code") == 1) & (of_last_query("src_port") == pl.col("src_port"))
        recent = pl.col("tick") - of_last_query("tick") <= _AFTER_QUERY_TICKS
        return (
            messages.lazy()
            .filter(~is_query & pl.when(is_total).then(of_everything).otherwise(recent))
            .with_columns(
                weight=value,
                unbounded=is_total,
                objects=value * is_total,
                further_studies=(value - 1) * ~is_total,
            )
        )

    def sentence(self, case: Case) -> str:
        source, archive = case.hosts("src"), case.hosts("dst", "archives")
        if case["unbounded"]:
            return f"{source} asked {archive} for every study at once, and {counted(case['objects'], 'DICOM object')} were sent."
        return (
            f"{source} searched {archive} with a DICOM wildcard, and then fetched "
            f"{counted(_studies(case), 'study', 'studies')} in {span(case)}."
        )

    def evidence(self, case: Case) -> dict[str, Any]:
        return {"objects": case["objects"]} if case["unbounded"] else {"studies": _studies(case)}


def _studies(case: Case) -> int:
    return case.values["digest"].count + case["further_studies"]
