"""Piecewise-linear encoding, which lets a network learn thresholds as sharp as a tree's.

Gorishniy, Rubachev and Babenko, "On Embeddings for Numerical Features in Tabular Deep Learning", 2022.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.tree import DecisionTreeClassifier

# The edges are found on this many rows.
MOST_ROWS = 50_000


def _edges(column: np.ndarray, codes: np.ndarray, bins: int) -> np.ndarray:
    """The column's extremes and, between them, the splits of a tree that has only this column."""
    low, high = column.min(), column.max()
    if ((column == low) | (column == high)).all():
        return np.array([low, high if high > low else low + max(1, abs(low))])
    tree = DecisionTreeClassifier(
        criterion="entropy", max_leaf_nodes=bins, min_samples_leaf=3, random_state=0
    )
    nodes = tree.fit(column[:, None], codes).tree_
    return np.unique(np.array([low, *nodes.threshold[nodes.feature >= 0], high], np.float32))


@dataclass
class Bins:
    """Each output runs from 0 to 1 across one bin of one column, less its mean in training.

    >>> bins = Bins.learn(np.arange(9, dtype=np.float32)[:, None], np.arange(9) > 2, 2)
    >>> (bins.encode(np.array([[1.25], [8]])) + bins.means).round(6).tolist()
    [[0.5, 0.0], [1.0, 1.0]]
    """

    columns: np.ndarray
    starts: np.ndarray
    widths: np.ndarray
    means: np.ndarray

    @classmethod
    def learn(cls, matrix: np.ndarray, codes: np.ndarray, bins: int) -> Self:
        every = slice(None, None, -(-len(matrix) // MOST_ROWS))
        edges = [_edges(column, codes[every], bins) for column in matrix[every].T.copy()]
        columns = np.repeat(np.arange(len(edges)), [len(own) - 1 for own in edges])
        starts, widths = (
            np.concatenate([own[:-1] for own in edges]),
            np.concatenate(list(map(np.diff, edges))),
        )
        uncentred = cls(columns, starts, widths, np.zeros_like(starts))
        return cls(columns, starts, widths, uncentred.encode(matrix[every]).mean(axis=0))

    def encode(self, matrix: np.ndarray) -> np.ndarray:
        return ((matrix.take(self.columns, axis=-1) - self.starts) / self.widths).clip(0, 1) - self.means
