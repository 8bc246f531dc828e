import numpy as np
import polars as pl

from wardwatch.learning.preparation import Preparation

TRAINING = pl.DataFrame({"size": [1.0, 3.0, 5.0, None], "service": ["dns", "hl7", "hl7", "hl7"]})
LATER = pl.DataFrame({"size": [None, np.inf, -np.inf], "service": ["ssh", None, "dns"]})


def test_missing_infinite_and_unseen_values_with_one_hot_output():
    preparation = Preparation("onehot", "minmax").fit(TRAINING)
    assert preparation.get_feature_names_out().tolist() == ["size", "service=hl7", "service=dns"]
    assert preparation.transform(LATER).tolist() == [[0.5, 0, 0], [1, 0, 0], [0, 0, 1]]


def test_trees_keep_missing_values_and_an_unseen_category_ranks_last():
    matrix = Preparation(fill=False).fit(TRAINING).transform(LATER)
    assert np.isnan(matrix[0, 0])
    np.testing.assert_array_equal(matrix[:, 1], [2, np.nan, 1])


def test_z_scores_use_the_training_rows():
    scaled = Preparation(scaling="zscore").fit([[1], [3]]).transform([[2], [5]])
    assert scaled.tolist() == [[0], [3]]


def test_a_category_may_change_case_unless_case_tells_categories_apart():
    preparation = Preparation().fit(
        pl.DataFrame({"protocol": ["tcp", "tcp", "udp"], "history": ["Dd", "Dd", "dD"]})
    )
    assert preparation.transform(pl.DataFrame({"protocol": ["UDP"], "history": ["DD"]})).tolist() == [[1, 2]]
