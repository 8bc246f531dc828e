"""What the training rows looked like, for reasons, for drift and for spotting test rows seen in training."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from wardwatch.learning.encoding import LARGEST, Encoding

NORMAL_RANGE = (0.01, 0.99)
DRIFT_BINS = 10
# A population stability index above this is, by convention, a large shift.
DRIFT_LIMIT = 0.25
FEWEST_DRIFT_ROWS = 500


def fingerprints(matrix: np.ndarray) -> np.ndarray:
    """A hash of each row that is the same in every library version."""
    hashes = np.zeros(len(matrix), np.uint64)
    for column in matrix.T:
        hashes ^= np.nan_to_num(column + np.float32(0), nan=np.inf).view(np.uint32)
        hashes *= np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    return hashes


def _bin_counts(edges: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Rows in each feature's bins. Missing values have the last bin to themselves."""
    bins = (np.searchsorted(cuts, column) for cuts, column in zip(edges, matrix.T, strict=True))
    return np.array([np.bincount(found, minlength=edges.shape[1] + 1) for found in bins])


@dataclass
class Profile:
    encoding: Encoding
    ranges: np.ndarray  # (low, median, high) of each feature in normal rows
    usual_categories: dict[str, list[str]]
    edges: np.ndarray
    counts: np.ndarray
    training_rows: np.ndarray  # sorted fingerprints

    @classmethod
    def learn(cls, features: pl.DataFrame, normal: np.ndarray) -> Self:
        encoding = Encoding.learn(features)
        matrix = encoding.encode(features)
        normal_rows = np.asfortranarray(matrix[np.flatnonzero(normal)[:: normal.sum() // 100_000 + 1]])
        values = [column[~np.isnan(column)] for column in normal_rows.T]

        def quantiles(levels: np.ndarray, empty: float) -> np.ndarray:
            return np.array(
                [np.quantile(v, levels, method="nearest") if v.size else levels * 0 + empty for v in values]
            )

        usual = {}
        for name, ranks in zip(encoding.names, values, strict=True):
            if known := encoding.categories.get(name):
                counts = np.bincount(ranks.astype(int), minlength=len(known))[: len(known)]
                usual[name] = [known[i] for i in np.argsort(-counts, stable=True)[:3] if counts[i]]
        cuts = quantiles(np.arange(1, DRIFT_BINS) / DRIFT_BINS, 0)
        edges = np.column_stack([cuts, np.full(len(cuts), np.inf)]).astype(np.float32)
        ranges = quantiles(np.array([NORMAL_RANGE[0], 0.5, NORMAL_RANGE[1]]), np.nan)
        return cls(
            encoding, ranges, usual, edges, _bin_counts(edges, normal_rows), np.unique(fingerprints(matrix))
        )

    def updated(self, frame: pl.DataFrame, normal: np.ndarray) -> Self:
        """After an update. Enough new normal rows become the mark from which drift is measured."""
        matrix = self.encoding.encode(frame)
        counts = _bin_counts(self.edges, matrix[normal]) + self.counts * (normal.sum() < FEWEST_DRIFT_ROWS)
        return replace(
            self, counts=counts, training_rows=np.union1d(self.training_rows, fingerprints(matrix))
        )

    @property
    def typical(self) -> dict[str, float | str | None]:
        """Each feature's usual value in normal rows."""
        usual = {
            name: next(iter(self.usual_categories.get(name, [])), None) for name in self.encoding.categories
        }
        return dict(zip(self.encoding.names, self.ranges[:, 1].tolist(), strict=True)) | usual

    def normal_range(self, feature: int) -> str:
        name = self.encoding.names[feature]
        if name in self.encoding.categories:
            return f"normally {', '.join(self.usual_categories.get(name) or ['missing'])}"
        low, _, high = (np.sign(v) * np.inf if abs(v) > LARGEST / 2 else v for v in self.ranges[feature])
        if np.isnan(low):
            return "normally missing"
        return f"normally {low:.6g}" if low == high else f"normally {low:.6g} to {high:.6g}"

    def seen_in_training(self, frame: pl.DataFrame) -> np.ndarray:
        return np.isin(fingerprints(self.encoding.encode(frame)), self.training_rows)

    def bin_counts(self, frame: pl.DataFrame) -> np.ndarray:
        return _bin_counts(self.edges, self.encoding.encode(frame))

    def drift(self, counts: np.ndarray) -> dict[str, float]:
        """The population stability index of each feature that has shifted far, the largest first."""
        if counts[0].sum() < FEWEST_DRIFT_ROWS:
            return {}
        before, after = (c / c.sum(axis=1, keepdims=True) + 1e-3 for c in (self.counts, counts))
        index = ((after - before) * np.log(after / before)).sum(axis=1)
        return {self.encoding.names[i]: float(index[i]) for i in np.argsort(-index) if index[i] > DRIFT_LIMIT}
