"""Evens out the classes of training rows.

Both ways aim at the median class, so that one tiny or huge class does not set the size of all the others.
"""

from statistics import median_high, median_low

import numpy as np

from wardwatch.learning.selection.kmeans_scoring import cluster
from wardwatch.learning.splits import stratified_places

CLUSTERS = 16
NEIGHBOURS = 5
# Synthetic rows come from this many of a class, because finding neighbours costs their square.
MOST_PARENTS = 10_000


def _sizes(codes: np.ndarray) -> dict[int, int]:
    return {code: int(size) for code, size in enumerate(np.bincount(codes)) if size}


def undersampled(matrix: np.ndarray, codes: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Shrink the larger classes, drawing from each of their K-means clusters to lose no kind of row."""
    sizes = _sizes(codes)
    target, kept = median_low(sizes.values()), []
    for code, size in sizes.items():
        rows = np.flatnonzero(codes == code)
        if size > target:
            memberships = cluster(matrix[rows], CLUSTERS, seed)
            places = stratified_places(memberships, seed)
            places[np.unique(memberships, return_index=True)[1]] = 0
            rows = rows[np.argsort(places, kind="stable")[:target]]
        kept.append(rows)
    chosen = np.sort(np.concatenate(kept))
    return matrix[chosen], codes[chosen]


def oversampled(matrix: np.ndarray, codes: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Grow the smaller classes with rows between near neighbours (SMOTE; Chawla et al., 2002)."""
    from imblearn.over_sampling import SMOTE

    sizes = _sizes(codes)
    target = median_high(sizes.values())
    growing = {code: size for code, size in sizes.items() if 1 < size < target}
    if not growing:
        return matrix, codes
    places = stratified_places(codes, seed)
    parents = np.flatnonzero(places * np.bincount(codes)[codes] < MOST_PARENTS)
    wanted = {code: min(size, MOST_PARENTS) + target - size for code, size in growing.items()}
    neighbours = min(NEIGHBOURS, min(growing.values()) - 1)
    smote = SMOTE(sampling_strategy=wanted, k_neighbors=neighbours, random_state=seed)
    rows, row_codes = (part[len(parents) :] for part in smote.fit_resample(matrix[parents], codes[parents]))
    return np.vstack([matrix, rows]), np.append(codes, row_codes)
