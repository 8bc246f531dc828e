"""Chooses, weighs, calibrates and grows the supervised members."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

from wardwatch.learning.detector.cascade import sigmoid
from wardwatch.learning.detector.rows import Rows
from wardwatch.learning.detector.vote import KnownVote, Member, Scorer, mixed
from wardwatch.learning.forest import Forest
from wardwatch.learning.growing import Grower
from wardwatch.learning.meta_learner import MetaLearner

TREES: dict[str, dict[str, Any]] = {
    "trees": {"feature_fraction_bynode": 0.3, "max_delta_step": 2.0},
    "fine trees": {"feature_fraction": 0.5, "lambda_l2": 1.0, "max_bin": 1023},
    "random trees": {"feature_fraction": 0.5, "lambda_l2": 1.0, "extra_trees": True, "num_leaves": 12},
}
MOST_ROUNDS = 400
# The final trees see a quarter more rows than the validated ones did, and so can use more rounds.
MORE_ROUNDS = 1.15


class Trial(NamedTuple):
    """A candidate's margins, each from a model that was not trained on the row; NaN where there is none."""

    name: str
    margins: np.ndarray
    scorer: Scorer
    rounds: int = 0  # 0 for a member that is kept as it is
    width: int = 0  # how many of the columns it may read


def both_classes(margins: np.ndarray) -> np.ndarray:
    return np.column_stack([sigmoid(-margins), sigmoid(margins)])


def log_loss(margins: np.ndarray, attack: np.ndarray) -> float:
    """The mean loss of the rows that have a margin. One wrong label costs at most 10."""
    scored = ~np.isnan(margins)
    return float(np.logaddexp(0, np.where(attack, -margins, margins)[scored]).clip(max=10).mean())


def logistic_line(
    scores: np.ndarray, attack: np.ndarray, weights: np.ndarray | None = None
) -> tuple[float, float]:
    """Platt's calibration, whose softened targets keep the line finite when no row is wrong."""
    attacks, normals = attack.sum(), (~attack).sum()
    if not attacks or not normals:
        return 1.0, 0.0
    targets = np.where(attack, (attacks + 1) / (attacks + 2), 1 / (normals + 2))
    shares = np.r_[targets, 1 - targets] * (1 if weights is None else np.tile(weights, 2))
    line = LogisticRegression(C=1e4).fit(np.tile(scores, 2)[:, None], np.repeat([1, 0], len(scores)), shares)
    return (float(line.coef_[0, 0]), float(line.intercept_[0])) if line.coef_[0, 0] > 0 else (1.0, 0.0)


def try_trees(rows: Rows, folds: list[int], grower: Grower) -> list[Trial]:
    """Validate each kind of trees on these folds."""
    row_folds, margins = rows.folds, {name: np.full(len(rows), np.nan) for name in TREES}

    def validate(job: tuple[int, str]) -> tuple[Forest, np.ndarray]:
        fold, name = job
        tested = row_folds == fold
        forest = grower.forest(rows.columns, rows.attack, TREES[name], MOST_ROUNDS, validating=tested)
        return forest, forest.margins(rows.columns.compress(tested, axis=1))

    jobs, forests, trials = [(fold, name) for fold in folds for name in TREES], [], []
    for (fold, name), (forest, tested) in zip(jobs, grower.side_by_side(validate, jobs), strict=True):
        margins[name][row_folds == fold] = tested
        forests.append(forest)
    for index, name in enumerate(TREES):
        rounds = np.mean([len(forest.leaves) for forest in forests[index :: len(TREES)]])
        trials.append(
            Trial(name, margins[name], forests[index], int(MORE_ROUNDS * rounds) + 1, len(rows.columns))
        )
    return trials


@dataclass
class Selection:
    trials: list[Trial]
    weights: list[float]
    slope: float
    intercept: float
    margins: np.ndarray  # of the calibrated vote; NaN on rows that were not validated

    def grow(self, rows: Rows, grower: Grower) -> KnownVote:
        """The vote, with its trees grown again on all these rows."""

        def member(index: int) -> Member:
            name, _, scorer, rounds, width = self.trials[index]
            if rounds:
                scorer = grower.forest(rows.columns[:width], rows.attack, TREES[name], rounds)
            return Member(name, scorer, self.weights[index])

        return KnownVote(grower.side_by_side(member, range(len(self.trials))), self.slope, self.intercept)


def select(trials: Sequence[Trial], attack: np.ndarray) -> Selection:
    """Let the meta-learner choose and weigh, on the rows that every candidate was validated on."""
    rows = ~np.isnan([trial.margins for trial in trials]).any(axis=0)
    answers, costs = [both_classes(trial.margins[rows]) for trial in trials], [t.scorer.cost for t in trials]
    meta_learner = MetaLearner().fit(answers, attack[rows], costs)
    chosen = [trials[index] for index in meta_learner.selected_]
    weights = meta_learner.weights_[meta_learner.selected_].tolist()
    vote = np.where(rows, mixed([trial.margins for trial in chosen], weights), np.nan)
    slope, intercept = logistic_line(vote[rows], attack[rows])
    return Selection(chosen, weights, slope, intercept, slope * vote + intercept)
