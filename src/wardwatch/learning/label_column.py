"""Finds a table's labels and spells them one way."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import polars as pl

from wardwatch.errors import InputError
from wardwatch.learning.encoding import as_text
from wardwatch.learning.labels import NORMAL_NAMES, find_normal, is_blank, label_key
from wardwatch.learning.screening import MAX_LABEL_NAMES
from wardwatch.readers.known import LABEL_NAME, VAGUE_LABEL_NAMES, KnownTable, recognise
from wardwatch.readers.names import find_column, listed, name_key
from wardwatch.readers.values import TRUTH

log = logging.getLogger(__name__)

NORMAL, ATTACK = "normal", "attack"
DETAILED_NAME = re.compile(r"(multi|detailed|sub).*|attack(cat|category|type|name|class)")


def label_columns(columns: Sequence[str], known: KnownTable | None, label: str | None) -> list[str]:
    """The columns that hold the label, the most detailed first."""
    if label is not None:
        if named := find_column(label, columns):
            return [named]
        raise InputError(f"the table has no label column '{label}'; its columns are {listed(columns)}")
    if known and (found := [name for wanted in known.labels if (name := find_column(wanted, columns))]):
        return list(dict.fromkeys(found))
    keys = {name: name_key(name) for name in columns}
    for fits in ("label".__eq__, LABEL_NAME.fullmatch, VAGUE_LABEL_NAMES.__contains__):
        if len(found := [name for name, key in keys.items() if fits(key)]) == 1:
            return found
        detailed = [name for name in found if DETAILED_NAME.fullmatch(keys[name])]
        if len(detailed) == 1:
            return detailed + [name for name in found if name not in detailed]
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
        name: spellings.setdefault(label_key(name), re.sub(r"\.$|(?<=^\d)\.0$", "", name.strip()))
        for name in counts["label"].head(100 * MAX_LABEL_NAMES)
        if not is_blank(name)
    }
    if spellings.keys() == {"t", "f"}:
        respelled = {name: str(TRUTH[label_key(name)]).lower() for name in respelled}
    return text.replace_strict(respelled, default=None, return_dtype=pl.String)


def _raw_labels(frame: pl.DataFrame, columns: Sequence[str], blank_is_normal: bool) -> pl.Series:
    labels = _one_spelling(frame[columns[0]])
    for coarser in columns[1:]:
        labels = labels.fill_null(_one_spelling(frame[coarser]).replace({"0": NORMAL, "1": ATTACK}))
    if blank_is_normal:
        undecided = as_text(frame[columns[0]]).eq_missing("?")
        labels = labels.set(labels.is_null() & ~undecided, NORMAL)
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
    blank_is_normal: bool = False

    @classmethod
    def learn(cls, frame: pl.DataFrame, columns: Sequence[str], normal: str | None, binary: bool) -> Self:
        blank_is_normal = normal is not None and is_blank(normal)
        labels = _raw_labels(frame, columns, blank_is_normal)
        names = labels.drop_nulls().unique().sort().to_list()
        if not names:
            raise InputError(f"the label column '{columns[0]}' is empty")
        if len(names) > MAX_LABEL_NAMES:
            raise InputError(
                f"'{columns[0]}' has {len(names):,} different values and the limit for labels is "
                f"{MAX_LABEL_NAMES}; name the label column with --label"
            )
        index = find_normal(names, NORMAL if blank_is_normal else normal)
        if index is None:
            other = "pass --normal - if normal rows are blank" if labels.null_count() else "add normal rows"
            raise InputError(
                f"cannot tell which of the labels {listed(names)} is normal; name it with --normal, or {other}"
            )
        return cls(tuple(columns), names[index], binary, blank_is_normal)

    def read(self, frame: pl.DataFrame, label: str | None = None, normal: str | None = None) -> pl.Series:
        """Each row's label, or null. The normal class is spelled as it was in training."""
        columns = [name for wanted in self.columns if (name := find_column(wanted, frame.columns))]
        if label or not columns:
            columns = label_columns(frame.columns, recognise(frame.columns), label)
        blank_is_normal = self.blank_is_normal if normal is None else is_blank(normal)
        if blank_is_normal and normal is not None:
            normal = NORMAL
        labels = _raw_labels(frame, columns, blank_is_normal)
        names = labels.drop_nulls().unique().sort().to_list()
        if normal:
            find_normal(names, normal)
        keys = {label_key(normal or self.normal)}
        if not normal and keys <= NORMAL_NAMES and keys.isdisjoint(map(label_key, names)):
            keys = NORMAL_NAMES
        if names and keys.isdisjoint(map(label_key, names)):
            log.warning(
                "no row is labelled '%s', so %s count as attacks; if one is normal, name it with --normal",
                self.normal,
                listed(names),
            )
        attack_names = {name: ATTACK for name in names if self.binary}
        return labels.replace(
            {**attack_names, **{name: self.normal for name in names if label_key(name) in keys}}
        )
