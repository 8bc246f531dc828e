"""Ranks features by what they tell about the label."""

import numpy as np
from sklearn.metrics import mutual_info_score

from wardwatch.learning.checked_settings import Count, settings
from wardwatch.learning.selection.selector import Selector, best_of

# Binning copes with categories and counts alike, and keeps an identifier from looking informative.
BINS = 32


def _binned(column: np.ndarray) -> np.ndarray:
    edges = np.unique(column)
    if len(edges) > BINS:
        edges = np.unique(np.quantile(column, np.linspace(0, 1, BINS + 1)))
    # A value that is an edge has a bin of its own, since one value often fills most of a column.
    return np.searchsorted(edges, column, "left") + np.searchsorted(edges, column, "right")


@settings
class MutualInformationSelector(Selector):
    """Keeps the `count` features with the most mutual information with the label (Battiti, 1994).

    >>> MutualInformationSelector(count=1).fit_transform([[1, 5], [2, 5], [1, 7], [2, 7]], [0, 0, 1, 1]).T
    array([[5, 5, 7, 7]])
    """

    count: Count = 25

    def select(self, matrix: np.ndarray, codes: np.ndarray) -> np.ndarray:
        self.scores_ = np.array([mutual_info_score(codes, _binned(column)) for column in matrix.T])
        return best_of(self.scores_, self.count)
