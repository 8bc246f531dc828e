"""What the selectors share: any table in, and the same kind of table out."""

from typing import Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from wardwatch.learning.base import checked_labels
from wardwatch.learning.checked_settings import check_settings
from wardwatch.learning.preparation import Preparation, Table, checked_frame
from wardwatch.readers.names import require_columns


def best_of(scores: np.ndarray, count: int) -> np.ndarray:
    """A mask of the `count` highest scores; of equal ones the first wins."""
    return np.isin(np.arange(len(scores)), np.argsort(-scores, kind="stable")[:count])


class Selector(SelectorMixin, BaseEstimator):
    """A subclass writes `select`, which sees text as category numbers and no missing values."""

    needs_labels = True

    def select(self, matrix: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """A mask of the columns to keep, from prepared rows and each one's class as a number from 0."""
        raise NotImplementedError

    def fit(self, X: Table, y: ArrayLike | None = None) -> Self:
        check_settings(self)
        frame = checked_frame(self, X, reset=True)
        labels = checked_labels(frame, y) if self.needs_labels else np.zeros(frame.height)
        self.support_ = self.select(
            Preparation().fit_transform(frame), np.unique(labels, return_inverse=True)[1]
        )
        return self

    def transform(self, X: Table) -> Table:
        check_is_fitted(self)
        frame = checked_frame(self, X, reset=False)
        if not hasattr(X, "columns"):
            return np.asarray(X)[:, self.support_]
        names = require_columns(self.get_feature_names_out().tolist(), frame.columns)
        places = [frame.get_column_index(name) for name in names]
        return X[:, places] if isinstance(X, pl.DataFrame) else X.iloc[:, places]

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = self.needs_labels
        return tags
