"""Trees that learn what one set of rows looks like, by telling them from corrupted copies of themselves.

A corrupted row takes some of its values from other rows, and a few from outside the range that was seen. So
the trees' log-odds are high for an unusual combination of values and for a value never met. This is density
estimation by classification (Hastie, Tibshirani and Friedman, The Elements of Statistical Learning, 14.2.4).
"""

import numpy as np

from wardwatch.learning.detector.fences import beyond, fences
from wardwatch.learning.encoding import MAX_CATEGORIES
from wardwatch.learning.forest import CATEGORY_CODES, Forest
from wardwatch.learning.growing import Grower

MOST_ROWS = 50_000
FEWEST_COPIES, MOST_COPIES_A_ROW = 10_000, 20
CORRUPTED_SHARES = (0.05, 0.5)
OUTSIDE_SHARE = 0.03
FEWEST_LEVELS, WANDER = 5, 6
# In standard deviations of the ranks: the mean step (1.15 for independent rows), and the usual one that is not 0.
MEAN_STEP, USUAL_MOVE = 0.3, 2.0
NEVER_SEEN = MAX_CATEGORIES + 1


def wandering_columns(columns: np.ndarray, categorical: list[int]) -> tuple[int, ...]:
    """Of rows in time order, the numeric columns that move slowly and in small steps."""
    found = []
    for index, values in enumerate(columns[:, :MOST_ROWS]):
        if index not in categorical and len(np.unique(values)) >= FEWEST_LEVELS:
            ranks = np.searchsorted(np.sort(values), values)
            steps, spread = np.abs(np.diff(ranks)), ranks.std()
            if steps.mean() < MEAN_STEP * spread and np.median(steps[steps > 0]) < USUAL_MOVE * spread:
                found.append(index)
    return tuple(found)


def _outside(values: np.ndarray, wandering: bool) -> list[float]:
    # A wandering column keeps setting records, so only a value far outside is strange.
    low, high = beyond(values, WANDER if wandering else 1)
    return [high, high, low]


def _corrupted(columns: np.ndarray, grower: Grower, rng: np.random.Generator) -> np.ndarray:
    rows = columns.shape[1]
    copies = columns.take(
        rng.integers(rows, size=max(rows, min(FEWEST_COPIES, MOST_COPIES_A_ROW * rows))), axis=1
    )
    shares = rng.uniform(*CORRUPTED_SHARES, copies.shape[1])
    for index, (values, copy) in enumerate(zip(columns, copies, strict=True)):
        changed = np.flatnonzero(rng.random(len(copy)) < shares)
        if index not in grower.wandering:  # such a column goes with the others only by the accident of time
            copy[changed] = rng.choice(values, len(changed))
        outside = changed[rng.random(len(changed)) < OUTSIDE_SHARE]
        copy[outside] = (
            NEVER_SEEN
            if index in grower.categorical
            else rng.choice(_outside(values, index in grower.wandering), len(outside))
        )
    return copies


def contrast_forest(
    columns: np.ndarray, grower: Grower, rounds: int, learning_rate: float, *, fenced: bool = True
) -> Forest:
    """A forest whose margin is high for rows unlike these."""
    rng, outer = np.random.default_rng(grower.seed), fences(columns, grower) if fenced else []
    if columns.shape[1] > MOST_ROWS:
        columns = columns.take(rng.choice(columns.shape[1], MOST_ROWS, replace=False), axis=1)
    both = np.concatenate([columns, _corrupted(columns, grower, rng)], axis=1)
    corrupted = np.arange(both.shape[1]) >= columns.shape[1]
    booster = grower.booster(both, corrupted, {"learning_rate": learning_rate, "lambda_l2": 1.0}, rounds)
    forest = Forest.from_booster(booster, outer)
    for index in grower.categorical:
        # Every category that these rows lack goes the way of the one that stood in for them all.
        lacking = np.setdiff1d(np.arange(CATEGORY_CODES), columns[index].astype(int))
        learned = slice(forest.starts[len(forest.leaves) - len(outer)])
        sets = forest.category_sets[learned][forest.features[learned] == index]
        forest.goes_left[np.ix_(sets, lacking)] = forest.goes_left[sets, NEVER_SEEN][:, None]
    return forest
