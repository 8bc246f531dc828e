"""The rows that the detector learns from, and which of them each validation fold holds out."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from wardwatch.learning.splits import stratified_places

FOLDS = 5
# Neighbours in time are nearly copies, so ordered rows are held out in runs: this many for each class.
RUNS = 4 * FOLDS


def validation_places(codes: np.ndarray, ordered: bool, seed: int) -> np.ndarray:
    """A place in (0, 1) for each row, evenly spread within each class. A fold is a range of places."""
    if not ordered:
        return stratified_places(codes, seed)
    places, rng = np.empty(len(codes)), np.random.default_rng(seed)
    for code in np.unique(codes):
        rows = np.flatnonzero(codes == code)
        runs = np.arange(len(rows)) * RUNS // len(rows)
        # Each fold takes one run from each quarter of the time.
        turns = np.concatenate([rng.permutation(FOLDS) for _ in range(RUNS // FOLDS)])
        places[rows[np.argsort(turns[runs], stable=True)]] = (np.arange(len(rows)) + 0.5) / len(rows)
    return places


@dataclass
class Rows:
    columns: np.ndarray  # (features, rows), context included
    codes: np.ndarray  # 0 is normal
    places: np.ndarray

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def attack(self) -> np.ndarray:
        return self.codes > 0

    @property
    def folds(self) -> np.ndarray:
        return (self.places * FOLDS).astype(int)

    def where(self, mask: np.ndarray) -> Self:
        return type(self)(self.columns.compress(mask, axis=1), self.codes[mask], self.places[mask])

    def first_columns(self, width: int) -> Self:
        return type(self)(self.columns[:width], self.codes, self.places)

    def joined(self, other: Self) -> Self:
        columns = np.concatenate([self.columns, other.columns], axis=1)
        return type(self)(columns, np.r_[self.codes, other.codes], np.r_[self.places, other.places])


def capped(codes: np.ndarray, most: float, seed: int) -> np.ndarray:
    """A mask of about `most` rows, in which small classes stay whole."""
    counts = np.bincount(codes)[codes]
    floor = most / (10 * (codes.max() + 1))
    return stratified_places(codes, seed + 1) < np.maximum(most / len(codes), max(floor, 1) / counts)
