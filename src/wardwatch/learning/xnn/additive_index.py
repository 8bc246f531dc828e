"""The additive index network: f(x) = μ + Σₖ γₖ·hₖ(βₖ·x), one such sum for each class."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
from sklearn.utils.validation import check_is_fitted

from wardwatch.learning.checked_settings import (
    Amount,
    Portion,
    Share,
    Size,
    check_settings,
    draw_seed,
    settings,
)
from wardwatch.learning.networks.classifier import NetworkClassifier
from wardwatch.learning.networks.estimator import Reader, row_reader
from wardwatch.learning.networks.layers import Array, Layers, Network, Weights
from wardwatch.learning.preparation import Table
from wardwatch.learning.sampling import hold_out
from wardwatch.learning.selection.kmeans_scoring import KMeansSelector
from wardwatch.learning.splits import Split, first_of_duplicates
from wardwatch.learning.xnn.balancing import oversampled, undersampled
from wardwatch.learning.xnn.outliers import inliers, smoothed


@dataclass(frozen=True)
class Ridges(Network):
    """Gives hₖ(βₖ·x) for every k."""

    projections: int
    units: int

    def of_projections(self, layers: Layers, projected: Array) -> Array:
        shape = (self.units, 1, self.projections)
        bent = layers.relu(projected * layers.weight("slopes", shape, 1) + layers.weight("knots", shape, 1))
        layers.multiplications += 2 * bent.size
        return (bent * layers.weight("heights", shape, self.units**-0.5)).sum(axis=0)

    def __call__(self, layers: Layers, inputs: Array) -> Array:
        return self.of_projections(layers, layers.linear("beta", inputs, self.projections))


@dataclass(frozen=True)
class AdditiveIndex(Network):
    ridges: Ridges
    outputs: int
    l1: float

    def __call__(self, layers: Layers, inputs: Array) -> Array:
        return layers.dense("gamma", layers.dropout(self.ridges(layers, inputs)), self.outputs)

    def penalty(self, weights: Weights) -> Array:
        return self.l1 * (abs(weights["beta"]).sum() + abs(weights["gamma"]).sum())


@settings
class XNN(NetworkClassifier):
    """A network whose output is an exact sum of ridge functions, each of one projection of the features.

    Vaughan, Sudjianto, Brahimi, Chen and Nair, "Explainable Neural Networks based on Additive Index Models",
    2018, as used in "Detection of Middlebox-Based Attacks in Healthcare Internet of Things Using Multiple
    Machine Learning Models". Cleaning and balancing touch only the rows that it trains on.

    projections, units : the number of ridge functions, and the hidden units of each.
    l1 : the penalty on every βₖ and γₖ, which leaves each projection few features.
    feature_share : the share of columns that K-means scoring keeps. By default it is off, since the score
        is blind to the label and may drop a decisive column.
    outliers : after dropping duplicates, remove a class's outliers by "iqr" or "zscore", or "smooth" them.
    outlier_share : the most of a class that may be removed.
    balance : "undersample" by clusters or "oversample" with synthetic rows.

    >>> model = XNN(projections=4, epochs=3).fit([[0], [9]] * 20, ["normal", "dos"] * 20)
    >>> model.predict([[9]]).tolist(), model.contributions([[9]]).shape
    (['dos'], (1, 4, 2))
    """

    projections: Size = 32
    units: Size = 8
    learning_rate: Share = 0.01
    dropout: Portion = 0.0
    l1: Amount = 1e-5
    feature_share: Share = 1.0
    outliers: Literal["iqr", "zscore", "smooth"] | None = "iqr"
    outlier_share: Portion = 0.001
    balance: Literal["undersample", "oversample"] | None = "oversample"

    def _network(self) -> AdditiveIndex:
        return AdditiveIndex(Ridges(self.projections, self.units), self._output_count, self.l1)

    def _reader(self, matrix: np.ndarray) -> Reader:
        return row_reader(matrix[:, self.support_])

    def _fit(self, matrix: np.ndarray, codes: np.ndarray) -> None:
        check_settings(self)
        seed = draw_seed(self.random_state)
        train, test = hold_out(codes, seed)
        rows, row_codes = self._cleaned(matrix[train], codes[train], seed)
        self.support_ = np.ones(matrix.shape[1], bool)
        if self.feature_share < 1:
            self.selector_ = KMeansSelector(share=self.feature_share, random_state=seed)
            self.support_ = self.selector_.select(rows, row_codes)
        examples = self._examples(np.vstack([rows, matrix[test]]), np.append(row_codes, codes[test]))
        self.fit_examples(examples, Split(np.arange(len(rows)), len(rows) + np.arange(len(test))))

        projected = matrix[test][:, self.support_] @ self.projections_[:, self.support_].T
        self.projection_ranges_ = np.quantile(projected, [0.01, 0.99], axis=0).T
        contributions = self._contributions(matrix[test])
        # Only differences between classes move the answer.
        spread = (contributions - contributions.mean(axis=2, keepdims=True)).std(axis=0).sum(axis=1)
        self.projection_importances_ = spread / (spread.sum() or 1)

    def _cleaned(self, matrix: np.ndarray, codes: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
        if self.outliers:
            distinct = first_of_duplicates(pl.DataFrame(matrix, orient="row").with_columns(label=codes))
            matrix, codes = matrix[distinct], codes[distinct]
        if self.outliers == "smooth":
            matrix = smoothed(matrix, codes)
        elif self.outliers:
            kept = inliers(matrix, codes, self.outliers, self.outlier_share)
            matrix, codes = matrix[kept], codes[kept]
        if self.balance:
            return (undersampled if self.balance == "undersample" else oversampled)(matrix, codes, seed)
        return matrix, codes

    @property
    def intercept_(self) -> np.ndarray:
        """μ, for each class."""
        return self.weights_["gamma_bias"][: self.class_count_]

    @property
    def projections_(self) -> np.ndarray:
        """β as (projections, columns), over the columns of `preparation_.get_feature_names_out()`."""
        beta = np.zeros((self.projections, len(self.support_)), np.float32)
        beta[:, self.support_] = self.weights_["beta"][: self.support_.sum()].T
        return beta

    def _scaled_by_class(self, ridges: np.ndarray) -> np.ndarray:
        return ridges[:, :, None] * self.weights_["gamma"][:, : self.class_count_]

    def _contributions(self, matrix: np.ndarray) -> np.ndarray:
        ridges = self._outputs(self._reader(matrix), len(matrix), self._network().ridges)
        return self._scaled_by_class(ridges)

    def contributions(self, X: Table) -> np.ndarray:
        """γₖ·hₖ(βₖ·x) as (rows, projections, classes). Their sum and `intercept_` are the class logits."""
        return self._contributions(self._matrix(X))

    def ridge_functions(self, points: int = 100) -> tuple[np.ndarray, np.ndarray]:
        """Values of βₖ·x over its usual range, as (points, projections), and the contributions there."""
        check_is_fitted(self)
        lows, highs = self.projection_ranges_.T
        grid = np.linspace(lows, highs, points)
        return grid, self._scaled_by_class(self._network().ridges.of_projections(Layers(self.weights_), grid))
