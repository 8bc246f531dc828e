"""Turns a frame's columns into numbers. Free of scikit-learn, so that scoring starts quickly."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from wardwatch.errors import InputError
from wardwatch.readers.names import require_columns

# Infinity becomes this: beyond any real measurement, yet its square is finite in double precision.
LARGEST = 1e30
# Rarer categories count as unseen, which bounds the width of one-hot output.
MAX_CATEGORIES = 250


def is_number(column: pl.Series) -> bool:
    return column.dtype.is_numeric() or column.dtype.is_temporal() or column.dtype in (pl.Boolean, pl.Null)


def as_text(column: pl.Series) -> pl.Series:
    """Values as text, with 6 and 6.0 both spelled `6`."""
    if column.dtype == pl.String:
        return column
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String)


def as_numbers(column: pl.Series) -> np.ndarray:
    """Values as an array of numbers, with NaN for a missing value or stray text."""
    if column.dtype.is_integer() or column.dtype.is_float():
        return column.to_numpy()
    if is_number(column):
        return column.cast(pl.Float64).to_numpy()
    return as_text(column).str.strip_chars().cast(pl.Float64, strict=False).to_numpy()


def _loosely(text: pl.Series) -> pl.Series:
    return text.str.normalize("NFKC").str.to_lowercase().str.strip_chars(" .")


def _common_values(column: pl.Series) -> list[str]:
    counts = as_text(column).rename("value").drop_nulls().value_counts()
    ranked = counts.sort("count", "value", descending=[True, False])
    return ranked["value"].head(MAX_CATEGORIES).to_list()


@dataclass
class Encoding:
    """Column names, and for each text column its categories, the most frequent first."""

    names: list[str]
    categories: dict[str, list[str]]

    @classmethod
    def learn(cls, frame: pl.DataFrame) -> Self:
        for name, dtype in frame.schema.items():
            if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
                raise InputError(f"column '{name}' holds {dtype}, which is neither numbers nor text")
        return cls(frame.columns, {c.name: _common_values(c) for c in frame if not is_number(c)})

    def extended(self, frame: pl.DataFrame) -> Self:
        """The same encoding, with the frame's new categories after the old ones."""
        columns = zip(
            self.categories.items(), require_columns(list(self.categories), frame.columns), strict=True
        )
        merged = {
            name: list(dict.fromkeys(old + _common_values(frame[spelling])))
            for (name, old), spelling in columns
        }
        return type(self)(self.names, {name: values[:MAX_CATEGORIES] for name, values in merged.items()})

    @property
    def categorical(self) -> np.ndarray:
        return np.array([name in self.categories for name in self.names], dtype=bool)

    @cached_property
    def _enums(self) -> dict[str, pl.Enum]:
        return {name: pl.Enum(values) for name, values in self.categories.items()}

    @cached_property
    def _loose_ranks(self) -> dict[str, dict[str, int]]:
        """Ranks by loose spelling; none for a column in which case tells categories apart, as in Zeek's history."""
        keys = {
            name: _loosely(pl.Series(values, dtype=pl.String)) for name, values in self.categories.items()
        }
        return {
            n: dict(zip(own, range(len(own)), strict=True)) if own.is_unique().all() else {}
            for n, own in keys.items()
        }

    def encode(self, frame: pl.DataFrame) -> np.ndarray:
        """A float32 matrix in column-major order.

        A missing value is NaN. A category is its rank, and one not seen in training ranks last.
        """
        matrix = np.empty((frame.height, len(self.names)), np.float32, order="F")
        spellings = require_columns(self.names, frame.columns)
        with np.errstate(over="ignore"):
            for index, (name, spelling) in enumerate(zip(self.names, spellings, strict=True)):
                column = frame.get_column(spelling)
                matrix[:, index] = (
                    self._ranks(name, column) if name in self.categories else as_numbers(column)
                )
        return np.clip(matrix, -LARGEST, LARGEST, out=matrix)

    def decode(self, matrix: np.ndarray) -> pl.DataFrame:
        """The frame that `encode` would turn into this matrix; an unseen category becomes empty text."""
        frame = pl.DataFrame(dict(zip(self.names, matrix.T, strict=True))).fill_nan(None)
        texts = (
            pl.Series(n, [*values, ""]).gather(frame[n].cast(pl.UInt32))
            for n, values in self.categories.items()
        )
        return frame.with_columns(texts)

    def _ranks(self, name: str, column: pl.Series) -> np.ndarray:
        text = as_text(column)
        ranks = text.cast(self._enums[name], strict=False).to_physical()
        if ranks.null_count() == text.null_count():
            return ranks.to_numpy()
        unseen = (ranks.is_null() & text.is_not_null()).to_numpy()
        known, found = self.categories[name], ranks.to_numpy().astype(np.float32)
        respelled = _loosely(text.filter(unseen))
        found[unseen] = respelled.replace_strict(
            self._loose_ranks[name], default=len(known), return_dtype=pl.Int32
        )
        return found
