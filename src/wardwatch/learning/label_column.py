"""Finds a table's labels and spells them one way."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import polars as pl

from wardwatch.errors import InputError
from wardwatch.learning.encoding import as_text
from wardwatch.learning.labels import NORMAL_NAMES, find_normal, label_key
from wardwatch.learning.screening import LABEL_NAME, MAX_LABEL_NAMES
from wardwatch.readers.known import KnownTable, recognise
from wardwatch.readers.names import find_column, listed, name_key

NORMAL, ATTACK = "normal", "attack"


def label_columns(columns: Sequence[str], known: KnownTable | None, label: str | None) -> list[str]:
    """The columns that hold the label, the most detailed first."""
    if label is not None:
        if named := find_column(label, columns):
            return [named]
        raise InputError(f"the table has no label column '{label}'; its columns are {listed(columns)}")
    if known and (found := [name for wanted in known.labels if (name := find_column(wanted, columns))]):
        return list(dict.fromkeys(found))
    keys = {name: name_key(name) for name in columns}
    for fits in ("label".__eq__, LABEL_NAME.fullmatch, ("class", "target").__contains__):
        if len(found := [name for name, key in keys.items() if fits(key)]) == 1:
            return found
    raise InputError(
        "cannot tell which column is the label; name it with --label, or pass --all-normal if no row is an "
        f"attack. The last columns are {listed(columns[-8:])}"
    )


def _one_spelling(column: pl.Series) -> pl.Series:
    """Labels as text, with `DoS`, `dos` and `dos.` all spelled as the commonest of them."""
    text = as_text(column).rename("label")
    counts = text.drop_nulls().value_counts().sort("count", "label", descending=[True, False])
    spellings: dict[str, str] = {}
    respelled = {
        name: spellings.setdefault(label_key(name), name.strip().removesuffix("."))
        for name in counts["label"].head(100 * MAX_LABEL_NAMES)
        if name.strip() not in ("", "-", "?")
    }
    return text.replace_strict(respelled, default=None, return_dtype=pl.String)


def _raw_labels(frame: pl.DataFrame, columns: Sequence[str]) -> pl.Series:
    labels = _one_spelling(frame[columns[0]])
    for coarser in columns[1:]:
        labels = labels.fill_null(_one_spelling(frame[coarser]).replace({"0": NORMAL, "1": ATTACK}))
    known = recognise(frame.columns)
    if known and known.families:
        labels = labels.str.to_lowercase().replace(dict(known.families))
    return labels


@dataclass(frozen=True)
class Labelling:
    """How a model's labels were read, so that a test table is read the same way."""

    columns: tuple[str, ...]
    normal: str
    binary: bool = False

    @classmethod
    def learn(cls, frame: pl.DataFrame, columns: Sequence[str], normal: str | None, binary: bool) -> Self:
        names = _raw_labels(frame, columns).drop_nulls().unique().sort().to_list()
        if not names:
            raise InputError(f"the label column '{columns[0]}' is empty")
        if len(names) > MAX_LABEL_NAMES:
            raise InputError(
                f"'{columns[0]}' has {len(names):,} different values and the limit for labels is "
                f"{MAX_LABEL_NAMES}; name the label column with --label"
            )
        index = find_normal(names, normal)
        if index is None:
            raise InputError(
                f"cannot tell which of the labels {listed(names)} is normal; name it with --normal, or add normal rows"
            )
        return cls(tuple(columns), names[index], binary)

    def read(self, frame: pl.DataFrame, label: str | None = None, normal: str | None = None) -> pl.Series:
        """Each row's label, or null. The normal class is spelled as it was in training."""
        columns = [name for wanted in self.columns if (name := find_column(wanted, frame.columns))]
        if label or not columns:
            columns = label_columns(frame.columns, recognise(frame.columns), label)
        labels = _raw_labels(frame, columns)
        names = labels.drop_nulls().unique().to_list()
        if normal:
            find_normal(names, normal)
        keys = {label_key(normal or self.normal)}
        if not normal and keys <= NORMAL_NAMES and keys.isdisjoint(map(label_key, names)):
            keys = NORMAL_NAMES
        attack_names = {name: ATTACK for name in names if self.binary}
        return labels.replace(
            {**attack_names, **{name: self.normal for name in names if label_key(name) in keys}}
        )
