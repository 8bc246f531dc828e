import numpy as np
import polars as pl

from wardwatch.learning import splits

LABELS = np.array(["normal"] * 50 + ["dos"] * 20 + ["scan"] * 5)


def test_a_random_split_takes_a_fifth_of_each_class():
    assert sorted(LABELS[splits.random_split(LABELS).test]) == ["dos"] * 4 + ["normal"] * 10 + ["scan"]


def test_random_folds_test_every_row_once():
    assert sorted(np.concatenate([fold.test for fold in splits.random_folds(LABELS, 3)])) == list(range(75))


def test_forward_folds_train_only_on_the_past():
    assert [(f.train.tolist(), f.test.tolist()) for f in splits.forward_folds(6, 2)] == [
        ([0, 1], [2, 3]),
        ([0, 1, 2, 3], [4, 5]),
    ]


def test_a_group_is_never_on_both_sides():
    groups = np.arange(60) % 7
    assert [set(groups[f.train]) & set(groups[f.test]) for f in splits.group_folds(groups, 3)] == [set()] * 3


def test_a_left_out_family_is_only_tested():
    split = splits.family_splits(LABELS, "normal")["dos"]
    assert set(LABELS[split.train]) == {"normal", "scan"}
    assert sorted(LABELS[split.test]) == ["dos"] * 20 + ["normal"] * 10


def test_duplicates():
    features = pl.DataFrame({"a": [1, 2, 1, 3]})
    assert splits.first_of_duplicates(features).tolist() == [0, 1, 3]
    assert splits.without_shared_rows(splits.time_split(4, 0.5), features).test.tolist() == [3]
