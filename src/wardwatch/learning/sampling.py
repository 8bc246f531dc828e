"""Draws the rows that an estimator fits on, and those that it validates on."""

import numpy as np

from wardwatch.learning.splits import Split, random_split, stratified_places

VALIDATION_SHARE = 0.1
# More would slow every epoch and tell little more.
MOST_VALIDATION_ROWS = 8000


def hold_out(codes: np.ndarray, seed: int, share: float = VALIDATION_SHARE) -> Split:
    """A stratified split. A table too small to spare a row is validated on its training rows."""
    split = random_split(codes, seed, min(share, MOST_VALIDATION_ROWS / len(codes)))
    return split if len(split.test) else Split(split.train, split.train)


def bootstrap(rows: np.ndarray, rng: np.random.Generator) -> Split:
    """As many rows drawn with replacement, validated on rows that were not drawn."""
    drawn = rng.choice(rows, len(rows))
    others = rng.permutation(np.setdiff1d(rows, drawn))[:MOST_VALIDATION_ROWS]
    return Split(drawn, others if len(others) else drawn)


def subsample(codes: np.ndarray, most: int, seed: int) -> np.ndarray:
    """About `most` rows, stratified, with at least one of every class."""
    first_of_class = np.unique(codes, return_index=True)[1]
    drawn = np.flatnonzero(stratified_places(codes, seed) < most / len(codes))
    return np.union1d(drawn, first_of_class[~np.isin(codes[first_of_class], codes[drawn])])
