"""Stack-IDS: out-of-fold stacking of classical models."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import BernoulliNB
from sklearn.tree import DecisionTreeClassifier

from wardwatch.learning.base import Classifier
from wardwatch.learning.checked_settings import Count, Jobs, Seed, check_settings, draw_seed, settings
from wardwatch.learning.parallel import spread
from wardwatch.learning.splits import random_folds


@settings
class StackIDS(Classifier):
    """A logistic regression over a tree's, a forest's and naive Bayes's out-of-fold answers (Wolpert, 1992).

    A reconstruction: the ME-IDS paper names this baseline and does not describe it.

    >>> StackIDS(n_estimators=5).fit([[0], [9]] * 20, ["normal", "dos"] * 20).predict([[9]]).tolist()
    ['dos']
    """

    n_estimators: Count = 30
    folds: Annotated[int, Field(ge=2)] = 3
    n_jobs: Jobs = None
    random_state: Seed = 0

    def _fit(self, matrix: np.ndarray, codes: np.ndarray) -> None:
        check_settings(self)
        seed = draw_seed(self.random_state)
        members = [
            DecisionTreeClassifier(min_samples_leaf=5, random_state=seed),
            RandomForestClassifier(self.n_estimators, n_jobs=self.n_jobs, random_state=seed),
            BernoulliNB(),
        ]
        # scikit-learn's own stacking fails on a class with fewer rows than folds, which attack tables have.
        answers = np.zeros((len(codes), len(members) * len(self.classes_)))

        def fit(job: tuple[Any, np.ndarray | slice]) -> Any:
            member, rows = job
            return clone(member).fit(matrix[rows], codes[rows])

        for train, test in random_folds(codes, self.folds, seed):
            if len(train) and len(test):
                self.members_ = spread(fit, [(member, train) for member in members])
                answers[test] = self._answers(matrix[test])
        self.members_ = spread(fit, [(member, slice(None)) for member in members])
        self.joint_ = LogisticRegression(max_iter=1000).fit(answers, codes)

    def _answers(self, matrix: np.ndarray) -> np.ndarray:
        answers = np.zeros((len(matrix), len(self.members_), len(self.classes_)))
        for index, member in enumerate(self.members_):
            answers[:, index, member.classes_] = member.predict_proba(matrix)
        return answers.reshape(len(matrix), -1)

    def _probabilities(self, matrix: np.ndarray) -> np.ndarray:
        return self.joint_.predict_proba(self._answers(matrix))
