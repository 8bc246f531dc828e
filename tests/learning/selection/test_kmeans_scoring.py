import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.preprocessing import scale

from wardwatch.learning.selection.kmeans_scoring import KMeansSelector, cluster_scores


def test_scores_match_a_count_by_hand():
    rows = np.array([[-1, 1], [-1, -1], [-1, 1], [3, -1]])
    # The centres are (-1, 1/3) of three rows and (3, -1) of one.
    assert cluster_scores(rows, np.array([0, 0, 0, 1])) == pytest.approx([12, 4 / 3])


def test_scores_sum_to_the_fall_in_scikit_learns_inertia():
    rows = scale(np.random.default_rng(0).exponential(size=(200, 5)))
    clusters = KMeans(4, random_state=0, tol=0).fit(rows)
    assert cluster_scores(rows, clusters.labels_).sum() == pytest.approx(200 * 5 - clusters.inertia_)


def test_a_large_scale_does_not_buy_a_place():
    rng = np.random.default_rng(0)
    side = rng.integers(2, size=300)
    rows = np.column_stack([rng.normal(0, 1e6, 300), side, side + rng.normal(0, 0.1, 300), np.ones(300)])
    assert KMeansSelector(share=0.5, clusters=2).fit(rows).get_support(indices=True).tolist() == [1, 2]
