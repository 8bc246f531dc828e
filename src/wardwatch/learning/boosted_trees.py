"""Plain LightGBM: the reference that other methods are compared with."""

from dataclasses import field
from typing import Annotated

import lightgbm
import numpy as np
from pydantic import Field

from wardwatch.learning.base import Classifier
from wardwatch.learning.checked_settings import Count, Share, check_settings, settings
from wardwatch.learning.preparation import Preparation

# With fewer, threads spend more time waiting for each other than working, and on a busy machine far more.
ROWS_FOR_THREADS = 10_000


def objective(class_count: int) -> dict[str, object]:
    if class_count == 2:
        return {"objective": "binary"}
    # Unbounded Newton steps diverge on classes with a handful of rows.
    return {"objective": "multiclass", "num_class": class_count, "max_delta_step": 1.0}


def repeatable(seed: int | None, threads: int | None) -> dict[str, object]:
    """Settings under which LightGBM is quiet and gives the same trees from the same seed."""
    return {
        "seed": seed or 0,
        "num_threads": max(threads or 0, 0),
        "deterministic": True,
        "force_col_wise": True,
        "verbosity": -1,
    }


@settings
class BoostedTrees(Classifier):
    """Gradient-boosted trees (Ke et al., 2017) with LightGBM's default settings.

    One model tells attacks from normal rows. With several attack classes, a second one names them.

    >>> BoostedTrees(n_estimators=20).fit([[0], [1]] * 30, ["normal", "dos"] * 30).predict([[1]]).tolist()
    ['dos']
    """

    n_estimators: Count = field(default=300, kw_only=False)
    learning_rate: Share = 0.1
    num_leaves: Annotated[int, Field(ge=2, le=2**17)] = 31
    min_child_samples: Count = 20
    n_jobs: int | None = None
    random_state: Annotated[int, Field(ge=0, lt=2**31)] | None = 0

    def _preparation(self) -> Preparation:
        return Preparation(fill=False)

    def _boost(self, matrix: np.ndarray, codes: np.ndarray, class_count: int) -> lightgbm.Booster:
        chosen = {
            "learning_rate": self.learning_rate,
            "num_leaves": self.num_leaves,
            "min_child_samples": self.min_child_samples,
            **objective(class_count),
            **repeatable(self.random_state, self.n_jobs or (1 if len(matrix) < ROWS_FOR_THREADS else None)),
        }
        categorical = np.flatnonzero(self.preparation_.category_counts_).tolist()
        rows = lightgbm.Dataset(matrix, codes, categorical_feature=categorical)
        return lightgbm.train(chosen, rows, self.n_estimators)

    def _fit(self, matrix: np.ndarray, codes: np.ndarray) -> None:
        check_settings(self)
        attack, kinds = codes != self.normal_index_, len(self.classes_) - 1
        self.booster_ = self._boost(matrix, attack, 2)
        kind = codes[attack] - (codes[attack] > self.normal_index_)
        self.naming_booster_ = self._boost(matrix[attack], kind, kinds) if kinds > 1 else None

    def _predict(self, booster: lightgbm.Booster, matrix: np.ndarray) -> np.ndarray:
        scores = np.asarray(booster.predict(matrix, num_threads=max(self.n_jobs or 0, 0)))
        return np.column_stack([1 - scores, scores]) if scores.ndim == 1 else scores

    def _probabilities(self, matrix: np.ndarray) -> np.ndarray:
        normal, attack = self._predict(self.booster_, matrix).T
        kinds = 1 if self.naming_booster_ is None else self._predict(self.naming_booster_, matrix)
        return np.insert(attack[:, None] * kinds, self.normal_index_, normal, axis=1)
