"""Adds up flagged events into the evidence for findings, in bounded memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from wardwatch.addresses import address_text
from wardwatch.detectors.finding import MAX_LISTED
from wardwatch.grouping import add_up, keys_of

MAX_CASES = 5000
MAX_VALUES_PER_CASE = 50_000
MAX_VALUES = 250_000
_PARTS_BEFORE_MERGING = 64


@dataclass(frozen=True)
class Values:
    """The different values of a column in one case, the most frequent first."""

    top: list[Any]
    count: int
    capped: bool

    def __str__(self) -> str:
        return f"at least {self.count:,}" if self.capped else f"{self.count:,}"


@dataclass(frozen=True)
class Case:
    """The flagged events that share the values of a detector's grouping columns."""

    row: dict[str, Any]  # those values, `first`, `last`, `noticed`, `events`, and the sums
    values: dict[str, Values]

    def __getitem__(self, column: str) -> Any:
        return self.row[column]

    def addresses(self, column: str) -> list[str]:
        return [address_text(number) for number in self.values[column].top]

    def hosts(self, column: str, plural: str = "hosts") -> str:
        """One or two addresses by name, and more by their number."""
        values = self.values[column]
        return " and ".join(self.addresses(column)) if values.count <= 2 else f"{values} {plural}"


class Ledger:
    def __init__(self, grouped_by: Sequence[str], sums: Sequence[str], listed: Sequence[str]) -> None:
        self._grouped_by, self._sums = list(grouped_by), ["events", *sums]
        self._totals: list[pl.DataFrame] = []
        self._values: dict[str, list[pl.DataFrame]] = {column: [] for column in listed}
        self._most_values: dict[tuple[str, int], int] = {}  # for each column and case whose values were cut
        self._cases: list[Case] | None = []  # None once they are out of date
        self.evicted = 0

    def add(self, events: pl.DataFrame) -> None:
        if events.is_empty():
            return
        self._cases = None
        added = (
            keys_of(events, self._grouped_by).rename("case"),
            pl.Series("events", np.ones(events.height, np.int64)),
        )
        events = events.hstack(list(added))
        self._totals.append(self._add_up(events))
        for column, parts in self._values.items():
            full = [
                case
                for (name, case), most in self._most_values.items()
                if (name, most) == (column, MAX_VALUES_PER_CASE)
            ]
            parts.append(_count(events.filter(~pl.col("case").is_in(full)) if full else events, column))
        if len(self._totals) > _PARTS_BEFORE_MERGING or self._held_values() > 2 * MAX_VALUES:
            self._merge()

    def cases(self) -> list[Case]:
        if self._cases is None:
            self._merge()
            values = {column: self._summarise(column, parts[0]) for column, parts in self._values.items()}
            self._cases = [
                Case(row, {column: by_case[row["case"]] for column, by_case in values.items()})
                for row in self._totals[0].sort("noticed", "first", *self._grouped_by).iter_rows(named=True)
            ]
        return self._cases

    def forget(self, before: int) -> None:
        if any(case["last"] < before for case in self.cases()):
            self._totals, self._cases = [self._totals[0].filter(pl.col("last") >= before)], None
            self._merge()

    def _add_up(self, events: pl.DataFrame) -> pl.DataFrame:
        by = ("case", *self._grouped_by)
        return add_up(events, by, least=["first", "noticed"], most=["last"], sums=self._sums)

    def _held_values(self) -> int:
        return max(sum(part.height for part in parts) for parts in self._values.values())

    def _merge(self) -> None:
        totals = self._add_up(pl.concat(self._totals))
        if totals.height > MAX_CASES:
            self.evicted += totals.height - MAX_CASES
            totals = totals.sort("last", "case").tail(MAX_CASES)
        if self._most_values:
            kept = set(totals["case"])
            self._most_values = {key: most for key, most in self._most_values.items() if key[1] in kept}
        self._totals = [totals]
        for column, parts in self._values.items():
            counted = _count(pl.concat(parts), column).filter(pl.col("case").is_in(totals["case"].implode()))
            counted = self._cut(column, counted, MAX_VALUES_PER_CASE)
            if counted.height > MAX_VALUES:
                counted = self._cut(column, counted, MAX_VALUES // MAX_CASES)
            parts[:] = [counted]

    def _cut(self, column: str, counted: pl.DataFrame, most: int) -> pl.DataFrame:
        """Keep each case's earliest values."""
        crowded = counted.group_by("case").len().filter(pl.col("len") > most)
        if crowded.is_empty():
            return counted
        for case, count in crowded.iter_rows():
            known = self._most_values.get((column, case), 0)
            self._most_values[column, case] = max(known, min(count, MAX_VALUES_PER_CASE))
        return counted.filter(pl.int_range(pl.len()).over("case") < most)

    def _summarise(self, column: str, counted: pl.DataFrame) -> dict[int, Values]:
        ranked = counted.sort("events", column, descending=[True, False])
        summary = {}
        for case, top, count in ranked.group_by("case").agg(pl.col(column).head(MAX_LISTED), pl.len()).rows():
            most = self._most_values.get((column, case), 0)
            summary[case] = Values(top, max(count, most), most > 0)
        return summary


def _count(events: pl.DataFrame, column: str) -> pl.DataFrame:
    return add_up(events, ("case", column), sums=["events"])
