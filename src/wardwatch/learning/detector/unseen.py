"""Learns the vote on attacks that training lacks, and weighs it by rehearsing such attacks."""

import warnings

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from wardwatch.learning.detector.contrast import contrast_forest
from wardwatch.learning.detector.fences import sound_fences
from wardwatch.learning.detector.known import both_classes, logistic_line
from wardwatch.learning.detector.rows import Rows, capped
from wardwatch.learning.detector.surprise import Surprise
from wardwatch.learning.detector.vote import Member, UnseenVote
from wardwatch.learning.forest import Forest
from wardwatch.learning.growing import Grower
from wardwatch.learning.meta_learner import MetaLearner
from wardwatch.learning.parallel import each
from wardwatch.learning.preparation import Preparation

NOVELTY_ROUNDS, NOVELTY_RATE = 100, 0.2
# Small, unregularised trees push normal rows far down, and so rank rows that are merely attack-like above them.
SCOUT = {"learning_rate": 0.2, "num_leaves": 15, "feature_fraction_bynode": 0.3, "max_delta_step": 2.0}
SCOUT_ROUNDS = 100
MOST_FAMILIES, CLUSTERS = 6, 4
REHEARSAL_ROWS, REHEARSAL_NORMAL_ROWS = 12_000, 2000
FEWEST_ATTACKS = 30
# A rehearsal has few families, and the next attack may be like none of them, so each member keeps this weight.
LEAST_WEIGHT = 1 / 3


def _scout(rows: Rows, grower: Grower) -> Forest:
    settings = {**SCOUT, "min_child_samples": int(np.clip(len(rows) // 50, 1, 20))}
    return grower.forest(rows.columns, rows.attack, settings, SCOUT_ROUNDS)


def _families(attacks: Rows, seed: int) -> np.ndarray:
    """The attack classes; or, where there is only one, its clusters."""
    classes = np.unique(attacks.codes, return_inverse=True)[1]
    if classes.any():
        return classes % MOST_FAMILIES
    points = Preparation(scaling="zscore", logarithm=True).fit_transform(attacks.columns.T)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # identical rows make fewer clusters
        return KMeans(CLUSTERS, n_init=1, random_state=seed).fit_predict(points)


def _rehearsed_weights(rows: Rows, held_out: Rows, novelty: Forest, grower: Grower) -> np.ndarray:
    """Leave each family out of the scout's training in turn, and let the meta-learner see who finds it."""
    rows = rows.where(capped(rows.codes, REHEARSAL_ROWS, grower.seed))
    families = np.full(len(rows), -1)
    if rows.attack.sum() >= FEWEST_ATTACKS:
        families[rows.attack] = _families(rows.where(rows.attack), grower.seed)
    present = np.unique(families[rows.attack])
    if len(present) < 2:
        return np.full(2, 0.5)
    normal = held_out.columns[:, :: len(held_out) // REHEARSAL_NORMAL_ROWS + 1]

    def rehearse(family: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        scout, left_out = _scout(rows.where(families != family), grower), rows.where(families == family)
        tested = np.concatenate([normal, left_out.columns], axis=1)
        attack = np.arange(tested.shape[1]) >= normal.shape[1]
        margins = [member.margins(tested) for member in (novelty, scout)]
        surprises = np.array([Surprise.learn(own[~attack])(own) for own in margins])
        return surprises, attack, np.where(attack, normal.shape[1] / len(left_out), 1.0)

    surprises, attack, weights = (
        np.concatenate(part, axis=-1) for part in zip(*each(rehearse, present), strict=True)
    )
    answers = [both_classes(np.polyval(logistic_line(own, attack, weights), own)) for own in surprises]
    return MetaLearner(min_gain=0).fit(answers, attack, sample_weight=weights).weights_


def learn_unseen(rows: Rows, held_out: Rows, grower: Grower) -> UnseenVote:
    """The members learn from `rows`, and their scores are measured on the normal rows `held_out`."""
    normal = held_out if rows.attack.all() else rows.where(~rows.attack)
    novelty = contrast_forest(normal.columns, grower, NOVELTY_ROUNDS, NOVELTY_RATE, fenced=False)
    members = [Member("normal-only trees", novelty, 1.0)]
    if rows.attack.any():
        weights = LEAST_WEIGHT + (1 - 2 * LEAST_WEIGHT) * _rehearsed_weights(rows, held_out, novelty, grower)
        members = [
            Member(members[0].name, novelty, float(weights[0])),
            Member("scout trees", _scout(rows, grower), float(weights[1])),
        ]
    # Inside the trees, the few normal rows that cross a fence would stretch the scale of all the others.
    return UnseenVote.measure(
        members, sound_fences(normal.columns, held_out.columns, grower), held_out.columns
    )
