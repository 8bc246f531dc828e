import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from tests.tables import traffic
from wardwatch.errors import InputError
from wardwatch.learning.boosted_trees import BoostedTrees
from wardwatch.learning.context.transformer import Context
from wardwatch.learning.preparation import Preparation


@parametrize_with_checks(
    [BoostedTrees(n_estimators=5, min_child_samples=2), Preparation("onehot", "zscore"), Context()]
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_pandas_polars_and_numpy_give_the_same_answers():
    rows, labels = traffic().drop("label"), traffic()["label"].to_list()
    forms = (rows, rows.to_pandas(), rows.to_numpy())
    answers = [BoostedTrees(n_estimators=5).fit(form, labels).predict_proba(form) for form in forms]
    assert np.array_equal(answers[0], answers[1])
    assert np.array_equal(answers[0], answers[2])


def test_a_guess_at_the_normal_class_is_announced(caplog):
    model = BoostedTrees(n_estimators=2).fit(np.arange(40.0)[:, None], ["attack", "baseline"] * 20)
    assert model.normal_index_ == 1
    assert "is normal, and took 'baseline'" in caplog.text


def test_columns_match_by_name_and_a_missing_one_is_named():
    rows = traffic()
    model = BoostedTrees(n_estimators=20).fit(rows.drop("label"), rows["label"])
    assert model.classes_[model.normal_index_] == "normal"
    assert (
        model.predict(rows[rows.columns[::-1]].rename({"size": "SIZE"})).tolist() == rows["label"].to_list()
    )
    with pytest.raises(InputError, match="no column 'rate'"):
        model.predict(rows.drop("rate"))
