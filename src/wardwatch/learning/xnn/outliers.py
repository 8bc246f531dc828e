"""Finds outlying training rows class by class, since in the table as a whole the attacks are the outliers."""

from typing import Literal

import numpy as np

Rule = Literal["iqr", "zscore"]

IQR_FENCE = 1.5
ZSCORE_FENCE = 3.0


def _fences(rows: np.ndarray, rule: Rule) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each column's lower fence, upper fence and spread. A column with no spread has no fences."""
    if rule == "iqr":
        low, high = np.quantile(rows, [0.25, 0.75], axis=0)
        spread, reach = high - low, IQR_FENCE
    else:
        low = high = rows.mean(axis=0, dtype=float)
        spread, reach = rows.std(axis=0, dtype=float), ZSCORE_FENCE
    # A column of two values is a flag or a category, and its rarer value is no outlier.
    two_valued = ((rows == rows.min(axis=0)) | (rows == rows.max(axis=0))).all(axis=0)
    skipped = two_valued | (spread == 0)
    margin = np.where(skipped, np.inf, reach * spread)
    return low - margin, high + margin, np.where(skipped, 1, spread)


def inliers(matrix: np.ndarray, codes: np.ndarray, rule: Rule, most: float) -> np.ndarray:
    """A mask of the rows to keep: each class loses its farthest outliers, up to the share `most`.

    >>> inliers(np.array([[1], [2], [3], [4], [90]]), np.zeros(5), "iqr", most=0.2).tolist()
    [True, True, True, True, False]
    """
    kept = np.ones(len(matrix), bool)
    for code in np.unique(codes):
        members = np.flatnonzero(codes == code)
        rows = matrix[members]
        low, high, spread = _fences(rows, rule)
        beyond = (np.maximum(low - rows, rows - high) / spread).max(axis=1)
        farthest = np.argsort(-beyond, kind="stable")[: int(most * len(rows))]
        kept[members[farthest[beyond[farthest] > 0]]] = False
    return kept


def smoothed(matrix: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The rows, with each outlying value moved to its class's IQR fence."""
    result = matrix.copy()
    for code in np.unique(codes):
        rows = matrix[codes == code]
        result[codes == code] = rows.clip(*_fences(rows, "iqr")[:2])
    return result
