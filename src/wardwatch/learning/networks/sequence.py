"""The base of the networks that read a sequence: of one row's columns, or of consecutive rows."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from sklearn.utils.validation import check_consistent_length

from wardwatch.learning.checked_settings import Whole, draw_seed, settings
from wardwatch.learning.networks.binning import Bins
from wardwatch.learning.networks.classifier import Examples, NetworkClassifier
from wardwatch.learning.networks.estimator import Reader, padded
from wardwatch.learning.networks.layers import Array, Layers, Network
from wardwatch.learning.networks.windows import window_rows
from wardwatch.learning.preparation import Table
from wardwatch.learning.sampling import hold_out
from wardwatch.learning.splits import Split

# A run of columns is padded to a multiple of this, so that tables of similar width share one compilation.
RUN_STEP = 8
# Steps are unrolled, so the time to compile grows with them.
Steps = Annotated[int, Field(ge=1, le=128)]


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
    bins : above 1, each number is spread over up to this many piecewise-linear bins.
    """

    steps: Steps = 4
    window: Steps = 1
    bins: Whole = 0

    def _shape(self) -> tuple[int, int, bool]:
        return self.units, self._output_count, self.window > 1

    def _reader(self, matrix: np.ndarray, groups: ArrayLike | None = None) -> Reader:
        def encoded(rows: np.ndarray) -> np.ndarray:
            return self.bins_.encode(matrix[rows]) if self.bins_ else matrix[rows]

        def runs_of_columns(rows: np.ndarray) -> np.ndarray:
            columns = padded(encoded(rows), self.steps)
            return padded(columns.reshape(len(rows), self.steps, columns.shape[1] // self.steps), RUN_STEP)

        if self.window == 1:
            return runs_of_columns
        check_consistent_length(matrix, groups)
        windows = window_rows(len(matrix), self.window, groups)
        return lambda rows: padded(encoded(windows[rows]))

    def fit_examples(self, examples: Examples, split: Split, groups: ArrayLike | None = None) -> Self:
        matrix, codes, _ = examples
        self.bins_ = Bins.learn(matrix[split.train], codes[split.train], self.bins) if self.bins > 1 else None
        return self._fit_reader(self._reader(matrix, groups), examples, split)

    def class_probabilities(self, matrix: np.ndarray, groups: ArrayLike | None = None) -> np.ndarray:
        return self._softmax(self._reader(matrix, groups), len(matrix))

    def fit(self, X: Table, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        examples = self._examples(*self._start_fit(X, y))
        return self.fit_examples(examples, hold_out(examples.codes, draw_seed(self.random_state)), groups)

    def predict_proba(self, X: Table, groups: ArrayLike | None = None) -> np.ndarray:
        return self.class_probabilities(self._matrix(X), groups)

    def predict(self, X: Table, groups: ArrayLike | None = None) -> np.ndarray:
        likeliest = self.predict_proba(X, groups).argmax(axis=1)
        return self.classes_[likeliest]
