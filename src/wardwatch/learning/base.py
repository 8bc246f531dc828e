"""What every classifier here shares: checked input, `classes_`, and which class is normal."""

import logging
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, column_or_1d

from wardwatch.errors import InputError
from wardwatch.learning.labels import ATTACK_NAMES, find_normal, label_key
from wardwatch.learning.preparation import Preparation, Table, checked_frame
from wardwatch.readers.names import listed

log = logging.getLogger(__name__)


def checked_labels(X: Table, y: ArrayLike | None) -> np.ndarray:
    if y is None:
        raise InputError("fitting requires y to be passed, but the target y is None")
    labels = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
    check_consistent_length(X, labels)
    check_classification_targets(labels)
    return labels


class Classifier(ClassifierMixin, BaseEstimator):
    """A subclass writes `_fit` and `_probabilities`, and may choose its own `_preparation`.

    Both see a prepared float32 matrix, and `_fit` sees each row's class as its position in `classes_`.
    `normal_index_` is the normal class's position: the class that a `normal` parameter names, or else the
    one called normal, benign, 0 or the like, or else, with a warning, the first not called attack or the like.
    """

    def _preparation(self) -> Preparation:
        return Preparation("onehot", "zscore", logarithm=True)

    def _fit(self, matrix: np.ndarray, codes: np.ndarray) -> None:
        raise NotImplementedError

    def _probabilities(self, matrix: np.ndarray) -> np.ndarray:
        """One row for each row of `matrix`, one column for each class."""
        raise NotImplementedError

    def _learn_classes(self, X: Table, y: ArrayLike | None) -> np.ndarray:
        self.classes_, codes = np.unique(checked_labels(X, y), return_inverse=True)
        index = find_normal(list(self.classes_), getattr(self, "normal", None))
        self.normal_index_ = self._guess_normal() if index is None else index
        return codes

    def _guess_normal(self) -> int:
        names = self.classes_.tolist()
        index = next((i for i, name in enumerate(names) if label_key(name) not in ATTACK_NAMES), 0)
        if len(names) > 1:
            log.warning(
                "cannot tell which of the labels %s is normal, and took '%s'; %s",
                listed(names),
                names[index],
                "name it with normal=" if hasattr(self, "normal") else "call the normal class 'normal' or 0",
            )
        return index

    def _start_fit(self, X: Table, y: ArrayLike | None) -> tuple[np.ndarray, np.ndarray]:
        """Learn the classes and the preparation, and return the matrix and the class codes."""
        frame = checked_frame(self, X, reset=True)
        codes = self._learn_classes(frame, y)
        if len(self.classes_) < 2:
            raise InputError(
                f"every row is of one class, '{self.classes_[0]}'; this method needs two or more"
            )
        self.preparation_ = self._preparation().fit(frame)
        return self.preparation_.transform(frame), codes

    def _matrix(self, X: Table) -> np.ndarray:
        check_is_fitted(self)
        return self.preparation_.transform(checked_frame(self, X, reset=False))

    def _codes(self, X: Table, y: ArrayLike) -> np.ndarray:
        """Class codes for rows that arrive after `fit`."""
        labels = checked_labels(X, y)
        unseen = sorted(set(labels.tolist()) - set(self.classes_.tolist()), key=str)
        if unseen:
            raise InputError(f"the model was not trained on the labels {listed(unseen)}")
        return np.searchsorted(self.classes_, labels)

    def fit(self, X: Table, y: ArrayLike) -> Self:
        self._fit(*self._start_fit(X, y))
        return self

    def predict_proba(self, X: Table) -> np.ndarray:
        return self._probabilities(self._matrix(X))

    def predict(self, X: Table) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def attack_score(self, X: Table) -> np.ndarray:
        """The probability that each row is not normal."""
        return 1 - self.predict_proba(X)[:, self.normal_index_]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
