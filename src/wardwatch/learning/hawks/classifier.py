"""The HHO-RNN paper's five classifiers: one-hot encoding, scaling, Harris hawks selection, then a model."""

from dataclasses import field
from typing import Literal

import numpy as np
from pydantic import InstanceOf
from sklearn.base import clone
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils._param_validation import InvalidParameterError

from wardwatch.errors import InputError
from wardwatch.learning.base import Classifier
from wardwatch.learning.checked_settings import Fittable, check_settings, inherited, settings
from wardwatch.learning.hawks.selector import HarrisHawksSelector, HawkSettings
from wardwatch.learning.hawks.svm import SVM
from wardwatch.learning.networks.rnn import RNN
from wardwatch.learning.preparation import Preparation


@settings
class HawkClassifier(HawkSettings, Classifier):
    """Fits `estimator` on the one-hot columns that Harris hawks select.

    "Harris-Hawk-Optimization-Based Deep Recurrent Neural Network for Securing the Internet of Medical
    Things". `proxy` is a cheaper model that measures fitness; None lets `estimator` measure it.

    >>> rows = np.random.default_rng(0).random((300, 4))
    >>> HawkClassifier(DecisionTreeClassifier()).fit(rows, rows[:, 2] > 0.5).selected_features_.tolist()
    ['x2']
    """

    estimator: InstanceOf[Fittable] = field(kw_only=False)
    proxy: InstanceOf[Fittable] | None = None
    scaling: Literal["zscore", "minmax"] = "zscore"

    def _preparation(self) -> Preparation:
        return Preparation("onehot", self.scaling, logarithm=True)

    def _fit(self, matrix: np.ndarray, codes: np.ndarray) -> None:
        check_settings(self)
        judge = self.estimator if self.proxy is None else self.proxy
        selector = HarrisHawksSelector(judge, **inherited(self, HawkSettings))
        try:
            self.support_ = selector.select(matrix, codes)
            self.estimator_ = clone(self.estimator).fit(matrix[:, self.support_], codes)
        except InvalidParameterError as error:
            raise InputError(str(error)) from None
        self.fitness_curve_ = selector.fitness_curve_

    @property
    def selected_features_(self) -> np.ndarray:
        return self.preparation_.get_feature_names_out()[self.support_]

    def _probabilities(self, matrix: np.ndarray) -> np.ndarray:
        return self.estimator_.predict_proba(matrix[:, self.support_])


def hho_rnn() -> HawkClassifier:
    """A network is too slow to fit for every subset, so a few random trees stand in for it.

    Binning lets the network use the sharp thresholds for which the trees chose the features.
    """
    return HawkClassifier(RNN(scaling=None, bins=32, patience=10), proxy=_few_trees())


def hho_forest() -> HawkClassifier:
    return HawkClassifier(RandomForestClassifier(50, random_state=0), proxy=_few_trees())


def hho_svm() -> HawkClassifier:
    return HawkClassifier(SVM(), sample=4500)


def hho_bagging() -> HawkClassifier:
    """Bagged trees, for which one tree stands in."""
    return HawkClassifier(BaggingClassifier(n_estimators=15, random_state=0), proxy=DecisionTreeClassifier())


def hho_boosting() -> HawkClassifier:
    from wardwatch.learning.boosted_trees import BoostedTrees

    return HawkClassifier(
        BoostedTrees(150), proxy=BoostedTrees(10, learning_rate=0.5, n_jobs=1), sample=15_000
    )


def _few_trees() -> RandomForestClassifier:
    return RandomForestClassifier(5)
