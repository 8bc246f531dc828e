"""A one-class detector: rows that it rebuilds badly are unlike the rows that it learned."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from wardwatch.learning.checked_settings import Count, Share, check_settings, draw_seed, settings
from wardwatch.learning.networks.estimator import TrainedNetwork, row_reader
from wardwatch.learning.networks.layers import Array, Layers, Network
from wardwatch.learning.preparation import Table, checked_frame
from wardwatch.learning.sampling import hold_out
from wardwatch.learning.splits import Split


@dataclass(frozen=True)
class Bottleneck(Network):
    units: int
    code_size: int

    def __call__(self, layers: Layers, inputs: Array) -> Array:
        code = layers.dense("code", layers.relu(layers.dense("encoder", inputs, self.units)), self.code_size)
        hidden = layers.relu(layers.dense("decoder", code, self.units))
        return layers.dense("output", layers.dropout(hidden), inputs.shape[1])

    def losses(self, layers: Layers, inputs: Array, targets: Array) -> Array:
        return _mean_squares(self(layers, inputs), targets)


def _mean_squares(outputs: Array, targets: Array) -> Array:
    return ((outputs - targets) ** 2).mean(axis=1)


@settings
class Autoencoder(TrainedNetwork, OutlierMixin, BaseEstimator):
    """Learns to rebuild one class of rows through `code_size` numbers (Hawkins et al., 2002).

    `predict` gives -1 for a row that is rebuilt worse than all but `false_alarm_rate` of the held-out rows.

    >>> normal = np.random.default_rng(0).uniform(5, 9, (200, 1)) * [1, 1]
    >>> Autoencoder(units=8, code_size=1, epochs=9).fit(normal).predict([[7, 7], [90, 0]]).tolist()
    [1, -1]
    """

    code_size: Count = 12
    epochs: Count = 10
    patience: Count = 2
    false_alarm_rate: Share = 0.02

    def _network(self) -> Network:
        return Bottleneck(self.units, self.code_size)

    def fit(self, X: Table, y: ArrayLike | None = None) -> Self:
        check_settings(self)
        frame = checked_frame(self, X, reset=True)
        self.preparation_ = self._preparation().fit(frame)
        split = hold_out(np.zeros(frame.height), draw_seed(self.random_state))
        return self.fit_prepared(self.preparation_.transform(frame), split)

    def fit_prepared(self, matrix: np.ndarray, split: Split) -> Self:
        """Train on the prepared rows `split.train`; stop early and set the threshold on `split.test`."""
        read = row_reader(matrix)
        self._train(read, read, np.ones(len(matrix), np.float32), split, _mean_squares)
        held_out = self.squared_errors(matrix[split.test]).mean(axis=1)
        self.offset_ = -float(np.quantile(held_out, 1 - self.false_alarm_rate))
        return self

    def squared_errors(self, matrix: np.ndarray) -> np.ndarray:
        """How badly each value of the prepared rows is rebuilt."""
        return (self._outputs(row_reader(matrix), len(matrix))[:, : matrix.shape[1]] - matrix) ** 2

    def score_samples(self, X: Table) -> np.ndarray:
        """The mean squared error, negated: the lower, the stranger."""
        check_is_fitted(self)
        matrix = self.preparation_.transform(checked_frame(self, X, reset=False))
        return -self.squared_errors(matrix).mean(axis=1)

    def decision_function(self, X: Table) -> np.ndarray:
        return self.score_samples(X) - self.offset_

    def predict(self, X: Table) -> np.ndarray:
        return np.where(self.decision_function(X) < 0, -1, 1)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
