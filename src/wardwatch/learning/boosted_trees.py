"""Plain LightGBM: the reference that other methods are compared with."""

import lightgbm
import numpy as np

from wardwatch.learning.base import Classifier
from wardwatch.learning.preparation import Preparation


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


class BoostedTrees(Classifier):
    """Gradient-boosted trees (Ke et al., 2017) with LightGBM's default settings.

    >>> BoostedTrees(n_estimators=20).fit([[0], [1]] * 30, ["normal", "dos"] * 30).predict([[1]]).tolist()
    ['dos']
    """

    def __init__(
        self,
        n_estimators: int = 300,
        *,
        learning_rate: float = 0.1,
        num_leaves: int = 31,
        min_child_samples: int = 20,
        n_jobs: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.num_leaves = num_leaves
        self.min_child_samples = min_child_samples
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _preparation(self) -> Preparation:
        return Preparation(fill=False)

    def _fit(self, matrix: np.ndarray, codes: np.ndarray) -> None:
        settings = {
            "learning_rate": self.learning_rate,
            "num_leaves": self.num_leaves,
            "min_child_samples": self.min_child_samples,
            **objective(len(self.classes_)),
            **repeatable(self.random_state, self.n_jobs),
        }
        categorical = np.flatnonzero(self.preparation_.category_counts_).tolist()
        rows = lightgbm.Dataset(matrix, codes, categorical_feature=categorical)
        self.booster_ = lightgbm.train(settings, rows, self.n_estimators)

    def _probabilities(self, matrix: np.ndarray) -> np.ndarray:
        scores = np.asarray(self.booster_.predict(matrix, num_threads=max(self.n_jobs or 0, 0)))
        return np.column_stack([1 - scores, scores]) if len(self.classes_) == 2 else scores
