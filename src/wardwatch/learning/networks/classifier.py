"""The base of the classifiers that are one network, or several."""

from typing import Any, Literal, NamedTuple, Self

import numpy as np
from scipy.special import softmax
from sklearn.utils.class_weight import compute_sample_weight

from wardwatch.errors import InputError
from wardwatch.learning.base import Classifier
from wardwatch.learning.checked_settings import Amount, check_settings, draw_seed, settings
from wardwatch.learning.networks.estimator import NetworkSettings, Reader, TrainedNetwork, row_reader
from wardwatch.learning.sampling import hold_out
from wardwatch.learning.splits import Split

# Outputs are padded to a multiple of this, so that two to four classes share one compilation.
OUTPUT_STEP = 4


class Examples(NamedTuple):
    """Prepared rows, each one's class as a number from 0, and each one's weight."""

    matrix: np.ndarray
    codes: np.ndarray
    weights: np.ndarray

    @property
    def class_count(self) -> int:
        return int(self.codes.max()) + 1


def _brier_scores(logits: np.ndarray, targets: np.ndarray) -> np.ndarray:
    # Not log loss, which rises on a few confident mistakes while accuracy is still improving.
    return ((softmax(logits, axis=1) - targets) ** 2).sum(axis=1)


@settings
class NeuralClassifier(NetworkSettings, Classifier):
    """Adds `class_weight`: None, "balanced" or a weight for each label."""

    class_weight: Literal["balanced"] | dict[Any, Amount] | None = None

    def _examples(self, matrix: np.ndarray, codes: np.ndarray) -> Examples:
        check_settings(self)
        weights = compute_sample_weight(self.class_weight, self.classes_[codes])
        if not weights.any():
            raise InputError("class_weight gives every class a weight of 0")
        return Examples(matrix, codes, (weights / weights.mean()).astype(np.float32))


class NetworkClassifier(NeuralClassifier, TrainedNetwork):
    """One network. Ensembles share one preparation through `fit_examples` and `class_probabilities`."""

    @property
    def _output_count(self) -> int:
        return self.class_count_ + -self.class_count_ % OUTPUT_STEP

    def _fit(self, matrix: np.ndarray, codes: np.ndarray) -> None:
        examples = self._examples(matrix, codes)
        self.fit_examples(examples, hold_out(codes, draw_seed(self.random_state)))

    def _reader(self, matrix: np.ndarray) -> Reader:
        return row_reader(matrix)

    def fit_examples(self, examples: Examples, split: Split) -> Self:
        """Train on the prepared rows `split.train`, and stop early on `split.test`."""
        return self._fit_reader(self._reader(examples.matrix), examples, split)

    def class_probabilities(self, matrix: np.ndarray) -> np.ndarray:
        """`predict_proba` for rows that are already prepared."""
        return self._softmax(self._reader(matrix), len(matrix))

    def _fit_reader(self, read: Reader, examples: Examples, split: Split) -> Self:
        self.class_count_ = examples.class_count
        one_hot = np.eye(self._output_count, dtype=np.float32)
        self._train(read, lambda rows: one_hot[examples.codes[rows]], examples.weights, split, _brier_scores)
        return self

    def _softmax(self, read: Reader, row_count: int) -> np.ndarray:
        return softmax(self._outputs(read, row_count)[:, : self.class_count_], axis=1)

    def _probabilities(self, matrix: np.ndarray) -> np.ndarray:
        return self.class_probabilities(matrix)
