"""Scores features by how much they separate K-means clusters."""

from math import ceil

import numpy as np
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler

from wardwatch.learning.checked_settings import Count, Seed, Share, draw_seed, settings
from wardwatch.learning.sampling import subsample
from wardwatch.learning.selection.selector import Selector, best_of

# K-means finds its centres on this many rows; every row then counts towards the scores.
CLUSTERED_ROWS = 20_000


def cluster(matrix: np.ndarray, clusters: int, seed: int) -> np.ndarray:
    """Each row's K-means cluster."""
    sample = matrix[subsample(np.zeros(len(matrix)), CLUSTERED_ROWS, seed)]
    distinct = len(np.unique(sample @ np.random.default_rng(seed).random(matrix.shape[1])))
    return KMeans(min(clusters, distinct), n_init=1, random_state=seed).fit(sample).predict(matrix)


def cluster_scores(standardised: np.ndarray, memberships: np.ndarray) -> np.ndarray:
    """Σₖ nₖ·cₖⱼ² for each feature j: its part of the fall in within-cluster variance."""
    clusters = (standardised[memberships == number] for number in np.unique(memberships))
    return np.sum([len(rows) * rows.mean(axis=0, dtype=float) ** 2 for rows in clusters], axis=0)


@settings
class KMeansSelector(Selector):
    """Keeps the `share` of features with the highest K-means score, which `scores_` gives as parts of 1.

    "Detection of Middlebox-Based Attacks in Healthcare Internet of Things Using Multiple Machine Learning
    Models", section 3.2.4.

    >>> rows = [[0, 1, 0], [0, 2, 0], [9, 1, 9], [9, 2, 9]]
    >>> KMeansSelector(share=0.5, clusters=2).fit(rows).get_support().tolist()
    [True, False, True]
    """

    needs_labels = False

    share: Share = 0.8
    clusters: Count = 16
    random_state: Seed = 0

    def select(self, matrix: np.ndarray, codes: np.ndarray) -> np.ndarray:
        standardised = StandardScaler().fit_transform(matrix)
        scores = cluster_scores(
            standardised, cluster(standardised, self.clusters, draw_seed(self.random_state))
        )
        self.scores_ = scores / (scores.sum() or 1)
        return best_of(self.scores_, ceil(self.share * len(scores)))
