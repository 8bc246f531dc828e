"""Lets an autoencoder vote among classifiers."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression

from wardwatch.learning.networks.autoencoder import Autoencoder
from wardwatch.learning.networks.classifier import Examples
from wardwatch.learning.splits import Split


class OneClassMember(BaseEstimator):
    """An autoencoder of the classes `codes`, with a logistic regression from error to probabilities."""

    def __init__(self, autoencoder: Autoencoder, codes: list[int]) -> None:
        self.autoencoder = autoencoder
        self.codes = codes

    def fit_examples(self, examples: Examples, split: Split) -> Self:
        own = np.isin(examples.codes, self.codes)
        # In a tiny table a draw may miss the class altogether.
        parts = (rows[own[rows]] if own[rows].any() else np.flatnonzero(own) for rows in split)
        self.autoencoder.fit_prepared(examples.matrix, Split(*parts))
        self.cost_ = self.autoencoder.cost_

        # Rows that it was not trained on, and one of each class so that every class has a column.
        rows = np.union1d(split.test, np.unique(examples.codes, return_index=True)[1])
        errors = self._log_errors(examples.matrix[rows])
        self.calibration_ = LogisticRegression(max_iter=1000)
        self.calibration_.fit(errors, examples.codes[rows], sample_weight=examples.weights[rows])
        return self

    def _log_errors(self, matrix: np.ndarray) -> np.ndarray:
        return np.log(self.autoencoder.squared_errors(matrix).mean(axis=1, keepdims=True) + 1e-9)

    def class_probabilities(self, matrix: np.ndarray) -> np.ndarray:
        return self.calibration_.predict_proba(self._log_errors(matrix))
