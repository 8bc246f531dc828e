from sklearn.utils.estimator_checks import parametrize_with_checks

from wardwatch.learning.boosted_trees import BoostedTrees
from wardwatch.learning.preparation import Preparation


@parametrize_with_checks([BoostedTrees(5, min_child_samples=2), Preparation("onehot", "zscore")])
def test_estimator_checks(estimator, check):
    check(estimator)
