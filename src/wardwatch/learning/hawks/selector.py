"""A feature selector that wraps any classifier."""

from dataclasses import field
from typing import Literal

import numpy as np
from pydantic import InstanceOf
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier

from wardwatch.learning.checked_settings import (
    Amount,
    Count,
    Fittable,
    Jobs,
    Seed,
    Whole,
    draw_seed,
    settings,
)
from wardwatch.learning.hawks.flights import CopyingFlight, Mask, TransferFlight, s_shaped, v_shaped
from wardwatch.learning.hawks.search import Fitness, hunt, search_at_random
from wardwatch.learning.sampling import subsample
from wardwatch.learning.selection.selector import Selector
from wardwatch.learning.splits import random_split

FLIGHTS = {
    "copying": (CopyingFlight, v_shaped),
    "s-shaped": (TransferFlight, s_shaped),
    "v-shaped": (TransferFlight, v_shaped),
}
# Scoring is cheaper than fitting, and a larger validation set is harder for the search to overfit.
VALIDATION_SHARE = 2 / 3


@settings
class HawkSettings:
    """The settings of the search.

    search : how hawks move: by "copying" the prey's features, or through an "s-shaped" or "v-shaped"
        transfer. "random" draws as many subsets blindly.
    evaluations : how many different subsets are measured; 0 keeps every feature.
    sample : fitness is measured on this many rows, a third to fit and the rest to validate.
    feature_charge : what keeping every feature adds to the validation error.
    n_jobs : how many subsets are measured at once.
    """

    search: Literal["copying", "s-shaped", "v-shaped", "random"] = "copying"
    hawks: Count = 10
    evaluations: Whole = 150
    sample: Count = 30_000
    feature_charge: Amount = 0.001
    n_jobs: Jobs = -1
    random_state: Seed = 0


@settings
class HarrisHawksSelector(HawkSettings, Selector):
    """Keeps the features on which `estimator` (by default a decision tree) has the least validation error.

    "Harris-Hawk-Optimization-Based Deep Recurrent Neural Network for Securing the Internet of Medical
    Things", section 3.3. `fitness_curve_` is the best fitness after each evaluation.

    >>> rows = np.random.default_rng(0).random((300, 4))
    >>> HarrisHawksSelector().fit(rows, rows[:, 2] > 0.5).get_support().tolist()
    [False, False, True, False]
    """

    estimator: InstanceOf[Fittable] | None = field(default=None, kw_only=False)

    def select(self, matrix: np.ndarray, codes: np.ndarray) -> Mask:
        seed, features = draw_seed(self.random_state), matrix.shape[1]
        self.fitness_curve_ = np.empty(0)
        if not self.evaluations:
            return np.ones(features, bool)
        rng, fitness = np.random.default_rng(seed), self._fitness(matrix, codes, seed)
        if self.search == "random":
            search_at_random(fitness, features, rng)
        else:
            flight, transfer = FLIGHTS[self.search]
            hunt(fitness, features, self.hawks, flight(transfer, rng))
        self.fitness_curve_ = np.minimum.accumulate(list(fitness.known.values()))
        return fitness.best

    def _fitness(self, matrix: np.ndarray, codes: np.ndarray, seed: int) -> Fitness:
        rows = subsample(codes, self.sample, seed)
        validating, fitting = (rows[part] for part in random_split(codes[rows], seed, 1 - VALIDATION_SHARE))
        # Every class must be fitted, however rare.
        fitting = np.union1d(fitting, rows[np.unique(codes[rows], return_index=True)[1]])
        validating = np.setdiff1d(validating, fitting) if len(fitting) < len(rows) else fitting
        fitted_columns, validated_columns = matrix[fitting].T.copy(), matrix[validating].T.copy()
        judge = clone(DecisionTreeClassifier() if self.estimator is None else self.estimator)
        unseeded = [name for name, value in judge.get_params().items() if value is None]
        judge.set_params(**{name: seed for name in unseeded if name.endswith("random_state")})

        def measure(mask: Mask) -> float:
            predicted = (
                clone(judge).fit(fitted_columns[mask].T, codes[fitting]).predict(validated_columns[mask].T)
            )
            return float(np.mean(predicted != codes[validating]) + self.feature_charge * mask.mean())

        return Fitness(measure, self.evaluations, self.n_jobs)
