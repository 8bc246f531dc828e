"""Ways to divide rows into training and test rows. Each gives row numbers in ascending order."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from wardwatch.errors import InputError

TEST_SHARE = 0.2


class Split(NamedTuple):
    train: np.ndarray
    test: np.ndarray


def _holding_out(tested: np.ndarray) -> Split:
    return Split(np.flatnonzero(~tested), np.flatnonzero(tested))


def stratified_places(labels: ArrayLike, seed: int = 0) -> np.ndarray:
    """A random place in (0, 1) for each row, evenly spread within each class."""
    _, codes, counts = np.unique(np.asarray(labels), return_inverse=True, return_counts=True)
    order = np.lexsort((np.random.default_rng(seed).random(len(codes)), codes))
    ranks = np.empty(len(codes))
    ranks[order] = np.arange(len(codes)) - np.repeat(np.cumsum(counts) - counts, counts)
    return (ranks + 0.5) / counts[codes]


def random_split(labels: ArrayLike, seed: int = 0, test_share: float = TEST_SHARE) -> Split:
    """A stratified split. A class too small to divide stays in training."""
    return _holding_out(stratified_places(labels, seed) < test_share)


def random_folds(labels: ArrayLike, folds: int, seed: int = 0) -> list[Split]:
    """Stratified folds, in which every row is tested once."""
    fold = (stratified_places(labels, seed) * folds).astype(int)
    return [_holding_out(fold == index) for index in range(folds)]


def time_split(rows: int, test_share: float = TEST_SHARE) -> Split:
    """Train on the first rows and test on the last. The rows must be in time order."""
    return _holding_out(np.arange(rows) >= int(rows * (1 - test_share)))


def forward_folds(rows: int, folds: int) -> list[Split]:
    """Forward-chained folds: each of the last `folds` blocks is tested on all that came before it."""
    edges = np.linspace(0, rows, folds + 2).astype(int)
    return [Split(np.arange(edges[i]), np.arange(edges[i], edges[i + 1])) for i in range(1, folds + 1)]


def group_folds(groups: ArrayLike, folds: int, seed: int = 0) -> list[Split]:
    """Folds of about equal size that keep each group's rows together."""
    _, codes, counts = np.unique(np.asarray(groups), return_inverse=True, return_counts=True)
    if len(counts) < 2:
        raise InputError("a split by group needs two or more groups, and every row is in the same one")
    sizes = np.zeros(min(folds, len(counts)), int)
    fold = np.empty(len(counts), int)
    for group in np.random.default_rng(seed).permutation(len(counts)):
        fold[group] = sizes.argmin()
        sizes[fold[group]] += counts[group]
    return [_holding_out(fold[codes] == index) for index in range(len(sizes))]


def family_splits(labels: ArrayLike, normal: object, seed: int = 0) -> dict[str, Split]:
    """For each attack family: test on all its rows and a fifth of the normal ones, train on the rest."""
    names = np.asarray(labels)
    families = [family for family in np.unique(names) if family != normal]
    if len(families) < 2:
        raise InputError(f"leaving a family out needs two or more attack families, not {len(families)}")
    tested_normal = (names == normal) & (stratified_places(names, seed) < TEST_SHARE)
    return {str(family): _holding_out(tested_normal | (names == family)) for family in families}


def first_of_duplicates(features: pl.DataFrame) -> np.ndarray:
    """The first row of each set of identical rows."""
    return np.flatnonzero(features.select(pl.struct(pl.all()).is_first_distinct()).to_series().to_numpy())


def without_shared_rows(split: Split, features: pl.DataFrame) -> Split:
    """The same split, less the test rows that also occur among the training rows."""
    hashes = features.hash_rows().to_numpy()
    return Split(split.train, split.test[~np.isin(hashes[split.test], hashes[split.train])])
