"""A kernel support vector machine that stays usable on a large table."""

from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.special import softmax
from sklearn.svm import SVC

from wardwatch.learning.base import Classifier
from wardwatch.learning.checked_settings import Count, Seed, check_settings, draw_seed, settings
from wardwatch.learning.preparation import Preparation
from wardwatch.learning.sampling import subsample


@settings
class SVM(Classifier):
    """An RBF machine (Cortes and Vapnik, 1995) on at most `sample` rows, since its cost is their square.

    It expects scaled numbers. Its probabilities are a softmax of the margins, and not calibrated.

    >>> SVM().fit([[0], [1]] * 20, ["normal", "dos"] * 20).predict([[1]]).tolist()
    ['dos']
    """

    C: Annotated[float, Field(gt=0)] = 30.0
    sample: Count = 30_000
    random_state: Seed = 0

    def _preparation(self) -> Preparation:
        return Preparation("onehot")

    def _fit(self, matrix: np.ndarray, codes: np.ndarray) -> None:
        check_settings(self)
        rows = subsample(codes, self.sample, draw_seed(self.random_state))
        self.machine_ = SVC(C=self.C, random_state=0).fit(matrix[rows], codes[rows])

    def _probabilities(self, matrix: np.ndarray) -> np.ndarray:
        margins = self.machine_.decision_function(matrix)
        return softmax(np.column_stack([-margins, margins]) if margins.ndim == 1 else margins, axis=1)
