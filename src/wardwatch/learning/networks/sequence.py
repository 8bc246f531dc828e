"""The base of the networks that read a sequence: of one row's columns, or of consecutive rows."""

from dataclasses import dataclass
from math import lcm
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_consistent_length

from wardwatch.learning.checked_settings import Count, draw_seed, settings
from wardwatch.learning.networks.classifier import NetworkClassifier
from wardwatch.learning.networks.estimator import WIDTH_STEP, Reader, padded
from wardwatch.learning.networks.layers import Array, Layers, Network
from wardwatch.learning.networks.windows import window_rows
from wardwatch.learning.preparation import Table
from wardwatch.learning.sampling import hold_out


@dataclass(frozen=True)
class SequenceNetwork(Network):
    """Embeds each step, sums the sequence up in one vector, and classifies that."""

    units: int
    outputs: int
    steps_are_rows: bool

    def summary(self, layers: Layers, sequence: Array) -> Array:
        raise NotImplementedError

    def __call__(self, layers: Layers, inputs: Array) -> Array:
        # Consecutive rows have the same columns and share weights; the runs of one row's columns do not.
        embed = layers.dense if self.steps_are_rows else layers.dense_by_step
        sequence = layers.relu(embed("embedding", inputs.transpose(1, 0, 2), self.units))
        hidden = layers.relu(layers.dense("hidden", self.summary(layers, sequence), self.units))
        return layers.dense("output", layers.dropout(hidden), self.outputs)


@settings
class SequenceClassifier(NetworkClassifier):
    """Adds the settings that shape the sequence.

    steps : a row's columns are read in this many runs of neighbours, which is far cheaper than one a step.
    window : above 1, the sequence is instead the row and those before it. Rows must then be in time order,
        and `groups` may name each row's conversation.
    """

    steps: Count = 4
    window: Count = 1

    def _shape(self) -> tuple[int, int, bool]:
        return self.units, self._output_count, self.window > 1

    def _reader(self, matrix: np.ndarray, groups: ArrayLike | None = None) -> Reader:
        if self.window > 1:
            check_consistent_length(matrix, groups)
            wide, windows = padded(matrix), window_rows(len(matrix), self.window, groups)
            return lambda rows: wide[windows[rows]]
        columns = matrix.shape[1]
        width = columns + -columns % lcm(WIDTH_STEP, self.steps)
        # The padding is spread between the columns, so that every step has its share of them.
        places = np.arange(columns) * width // columns
        sources = np.full(width, columns)
        sources[places] = np.arange(columns)
        sources = sources.reshape(self.steps, -1)
        return lambda rows: padded(matrix[rows], columns + 1).take(sources, axis=1)

    def fit(self, X: Table, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        examples = self._examples(*self._start_fit(X, y))
        split = hold_out(examples.codes, draw_seed(self.random_state))
        return self.fit_examples(examples, split, self._reader(examples.matrix, groups))

    def predict_proba(self, X: Table, groups: ArrayLike | None = None) -> np.ndarray:
        matrix = self._matrix(X)
        return self.class_probabilities(matrix, self._reader(matrix, groups))

    def predict(self, X: Table, groups: ArrayLike | None = None) -> np.ndarray:
        likeliest = self.predict_proba(X, groups).argmax(axis=1)
        return self.classes_[likeliest]
