"""The two ways to divide a data set: the papers' and the strict one."""

from enum import StrEnum

import numpy as np

from wardwatch.learning import splits
from wardwatch.learning.splits import Split
from wardwatch.papers.sources import Rows


class Protocol(StrEnum):
    paper = "paper"
    strict = "strict"


def columns(rows: Rows, protocol: Protocol) -> list[str]:
    return rows.frame.columns if protocol is Protocol.paper else rows.features


def leaks(rows: Rows) -> list[str]:
    """The columns that only the papers' protocol learns from."""
    return [name for name in rows.frame.columns if name not in rows.features]


def divide(rows: Rows, protocol: Protocol, seed: int) -> Split:
    everything, training = np.arange(len(rows.codes)), rows.training_rows
    if protocol is Protocol.paper:
        return splits.random_split(rows.codes[:training], seed)
    features = rows.frame.select(rows.features)
    if training < len(everything):
        return splits.without_shared_rows(Split(everything[:training], everything[training:]), features)
    if rows.in_time_order:
        return splits.without_shared_rows(splits.time_split(training), features)
    distinct = splits.first_of_duplicates(features)
    return Split(*(distinct[part] for part in splits.random_split(rows.codes[distinct], seed)))


def describe(rows: Rows) -> list[str]:
    paper, strict = (divide(rows, protocol, seed=0) for protocol in Protocol)
    if rows.training_rows < len(rows.codes):
        way = "the official split, less the test rows that are also in training"
    elif rows.in_time_order:
        way = "the last fifth in time, less the rows that are also in training"
    else:
        way = (
            "one of each set of identical rows, split 80/20, since only one of the two official files is here"
        )
    leaking = f" LEAKS: it learns from {', '.join(leaks(rows))}." if leaks(rows) else ""
    return [
        f"{rows.source.title}, paper's protocol: a stratified random 80/20 split "
        f"({len(paper.train):,} and {len(paper.test):,} rows).{leaking}",
        f"{rows.source.title}, strict: {way} ({len(strict.train):,} and {len(strict.test):,} rows).",
    ]
