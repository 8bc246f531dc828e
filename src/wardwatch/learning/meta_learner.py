"""ME-IDS's meta-learner: which members of an ensemble vote, and with what weight."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from wardwatch.errors import InputError

# One confident mistake must not outweigh thousands of right answers.
LEAST_PROBABILITY = 1e-4
MOST_ROUNDS = 200
# Rounds end when one lowers the loss by less than this share.
CONVERGED = 1e-4


class Vote(NamedTuple):
    members: tuple[int, ...]
    weights: np.ndarray
    losses: list[float]


class MetaLearner(BaseEstimator):
    """Selects and weights members from their class probabilities on held-out rows.

    A member's accuracy, log loss and confidence give its score, and the scores give the first weights. Each
    round then multiplies a weight by the member's share of the credit for the right answers, which lowers the
    log loss of the ensemble's own vote, until that stops improving. Members join one at a time, while they
    fit the budget and earn their place.

    "Enhancing the Internet of Medical Things (IoMT) Security with Meta-Learning: A Performance-Driven
    Approach for Ensemble Intrusion Detection Systems", section 3.1 and algorithm 1.

    Parameters
    ----------
    budget : the most that the selected members may cost together, in the unit of `costs`; None is no limit.
    min_gain : the share by which a member must lower the loss to be selected.
    memory : how many of the latest labelled rows `partial_fit` weighs.

    Examples
    --------
    >>> y = np.array([0, 1, 1, 0])
    >>> sound = np.array([[0.9, 0.1], [0.2, 0.8], [0.1, 0.9], [0.7, 0.3]])
    >>> MetaLearner().fit([sound, 1 - sound], y).weights_.tolist()
    [1.0, 0.0]
    """

    def __init__(self, budget: float | None = None, min_gain: float = 0.005, memory: int = 2000) -> None:
        self.budget = budget
        self.min_gain = min_gain
        self.memory = memory

    def fit(
        self,
        probabilities: Sequence[np.ndarray] | np.ndarray,
        y: ArrayLike,
        costs: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn from one (rows, classes) array a member; `y` holds each true class as a column number."""
        self.costs_ = np.ones(len(probabilities)) if costs is None else np.asarray(costs, dtype=float)
        answers, truth, row_weights = _evidence(probabilities, y, sample_weight)
        self._weigh(answers, truth, row_weights)
        # Evenly spaced, because the rows may be sorted by class.
        kept = np.linspace(0, len(truth) - 1, min(len(truth), self.memory)).astype(int)
        self.answers_, self.truth_, self.row_weights_ = answers[:, kept], truth[kept], row_weights[kept]
        return self

    def partial_fit(
        self,
        probabilities: Sequence[np.ndarray] | np.ndarray,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Select and weight again with new labelled rows, which push the oldest out of memory."""
        if not hasattr(self, "weights_"):
            return self.fit(probabilities, y, sample_weight=sample_weight)
        answers, truth, row_weights = _evidence(probabilities, y, sample_weight)
        latest = slice(-max(self.memory, len(truth)), None)
        return self.fit(
            np.concatenate([self.answers_, answers], axis=1)[:, latest],
            np.concatenate([self.truth_, truth])[latest],
            self.costs_,
            np.concatenate([self.row_weights_, row_weights])[latest],
        )

    def combine(self, probabilities: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        """The weighted vote, given the probabilities of the members in `selected_` only, in that order."""
        weights = self.weights_[self.selected_]
        return np.sum([weight * part for weight, part in zip(weights, probabilities, strict=True)], axis=0)

    def _weigh(self, answers: np.ndarray, truth: np.ndarray, row_weights: np.ndarray) -> None:
        shares = row_weights / row_weights.sum()
        on_truth = np.maximum(answers[:, np.arange(len(truth)), truth], LEAST_PROBABILITY).astype(float)
        self.accuracy_ = (answers.argmax(axis=2) == truth) @ shares
        self.loss_ = -np.log(on_truth) @ shares
        self.confidence_ = answers.max(axis=2) @ shares
        # Confidence counts only as far as accuracy bears it out.
        self.scores_ = self.accuracy_ * np.exp(-self.loss_) * (1 - abs(self.confidence_ - self.accuracy_))

        vote = self._select(on_truth, shares, chance=1 / answers.shape[2])
        self.selected_ = np.array(vote.members)
        self.weights_ = np.zeros(len(answers))
        self.weights_[self.selected_] = vote.weights
        self.losses_ = np.array(vote.losses)

    def _select(self, on_truth: np.ndarray, shares: np.ndarray, chance: float) -> Vote:
        budget = np.inf if self.budget is None else self.budget
        affordable = [member for member, cost in enumerate(self.costs_) if cost <= budget]
        if not affordable:
            raise InputError(
                f"the budget {budget:g} is below the cheapest member's cost, {self.costs_.min():g}"
            )
        candidates = [member for member in affordable if on_truth[member] @ shares > chance] or affordable

        @cache
        def vote_of(members: tuple[int, ...]) -> Vote:
            rows = list(members)
            return Vote(members, *_descend(on_truth[rows], self.scores_[rows], shares, chance))

        def charged_loss(vote: Vote) -> tuple[float, float]:
            charge = (1 + self.min_gain) ** len(vote.members)
            return vote.losses[-1] * charge, self.costs_[list(vote.members)].sum()

        def grow(vote: Vote) -> Vote:
            left = budget - self.costs_[list(vote.members)].sum()
            joiners = [one for one in candidates if one not in vote.members and self.costs_[one] <= left]
            larger = [vote_of(tuple(sorted((*vote.members, joiner)))) for joiner in joiners]
            best = min([vote, *larger], key=charged_loss)
            return vote if best is vote else grow(best)

        # Growing from every member finds the cheap pair that beats the one costly favourite.
        return min((grow(vote_of((member,))) for member in candidates), key=charged_loss)


def _evidence(
    probabilities: Sequence[np.ndarray] | np.ndarray, y: ArrayLike, sample_weight: ArrayLike | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    truth = np.asarray(y, dtype=np.int64)
    if not len(truth):
        raise InputError("weighting the members needs at least one labelled row")
    row_weights = np.ones(len(truth)) if sample_weight is None else np.asarray(sample_weight, dtype=float)
    return np.nan_to_num(np.asarray(probabilities, dtype=np.float32)), truth, row_weights


def _descend(
    on_truth: np.ndarray, scores: np.ndarray, shares: np.ndarray, chance: float
) -> tuple[np.ndarray, list[float]]:
    """The weights that minimise the vote's log loss, by expectation-maximisation, and each round's loss."""
    # A blind guess votes too, so that a useless member earns nothing by softening the others' mistakes.
    voters = np.vstack([on_truth, np.full(len(shares), chance)])
    scores = np.maximum(scores, LEAST_PROBABILITY)
    weights = np.append(0.99 * scores / scores.sum(), 0.01)
    losses: list[float] = []
    for _ in range(MOST_ROUNDS):
        vote = weights @ voters
        losses.append(float(-np.log(vote) @ shares))
        if len(losses) > 1 and losses[-2] - losses[-1] <= CONVERGED * losses[-1]:
            break
        weights = weights * (voters @ (shares / vote))
    return weights[:-1] / weights[:-1].sum(), losses
