"""ME-IDS: seven bagged networks under a meta-learner."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from wardwatch.learning.checked_settings import Amount, Count, Share, draw_seed, settings
from wardwatch.learning.ensembles.network_ensemble import JOINING_SHARE, NetworkEnsemble
from wardwatch.learning.ensembles.one_class_member import OneClassMember
from wardwatch.learning.meta_learner import MetaLearner
from wardwatch.learning.networks.autoencoder import Autoencoder
from wardwatch.learning.networks.classifier import Examples
from wardwatch.learning.networks.cnn import CNN
from wardwatch.learning.networks.rnn import RNN
from wardwatch.learning.preparation import Table
from wardwatch.learning.sampling import bootstrap, hold_out
from wardwatch.learning.splits import random_folds

MEMBER_NAMES = ("normal autoencoder", "attack autoencoder", "cnn 1", "cnn 2", "lstm 1", "lstm 2", "rnn")
# An autoencoder's error ranks rows as well after a few epochs as after many.
AUTOENCODER_EPOCHS = 5


@settings
class MEIDS(NetworkEnsemble):
    """Two one-class autoencoders, two CNNs, two LSTMs and an RNN, each trained on a bootstrap sample.

    A `MetaLearner` selects and weights them on held-out rows, and only the selected ones score new rows.

    "Enhancing the Internet of Medical Things (IoMT) Security with Meta-Learning: A Performance-Driven
    Approach for Ensemble Intrusion Detection Systems".

    budget : the share of all seven members' multiplications a row that the selected ones may spend.
    folds : above 1, members are judged by cross-validation and then trained on every row.

    >>> model = MEIDS(units=8, epochs=3).fit([[0], [9]] * 20, ["normal", "dos"] * 20)
    >>> model.partial_fit([[8], [1]], ["dos", "normal"]).predict([[9]]).tolist()
    ['dos']
    """

    noise: Amount = 0.002
    budget: Share = 1.0
    folds: Count = 1

    def _fit(self, matrix: np.ndarray, codes: np.ndarray) -> None:
        examples, seed = self._examples(matrix, codes), draw_seed(self.random_state)
        rng = np.random.default_rng(seed)
        folds = [fold for fold in random_folds(codes, self.folds, seed) if len(fold.train) and len(fold.test)]
        answers = []
        for split in (splits := folds or [hold_out(codes, seed, JOINING_SHARE)]):
            self.members_ = self._bagged(examples, split.train, rng)
            answers.append(self._answers(matrix[split.test]))
        if folds:
            self.members_ = self._bagged(examples, np.arange(len(codes)), rng)

        judged = np.concatenate([split.test for split in splits])
        costs = np.array([member.cost_ for member in self.members_])
        # The margin keeps rounding from pricing all seven shares above a budget of 1.
        self.meta_learner_ = MetaLearner(self.budget + 1e-9).fit(
            np.concatenate(answers, axis=1), codes[judged], costs / costs.sum(), examples.weights[judged]
        )
        self.class_weights_ = examples.weights[np.unique(codes, return_index=True)[1]]

    def _bagged(self, examples: Examples, rows: np.ndarray, rng: np.random.Generator) -> list[Any]:
        attacks = [code for code in range(examples.class_count) if code != self.normal_index_]
        epochs = min(self.epochs, AUTOENCODER_EPOCHS)
        members = [
            OneClassMember(self._member(Autoencoder, rng, epochs=epochs), [self.normal_index_]),
            OneClassMember(self._member(Autoencoder, rng, epochs=epochs), attacks),
            *(self._member(CNN, rng) for _ in range(2)),
            *(self._member(RNN, rng, cell=cell) for cell in ("lstm", "lstm", "rnn")),
        ]
        return self._fitted(members, examples, [bootstrap(rows, rng) for _ in members])

    def partial_fit(self, X: Table, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Select and weight the members again from newly labelled rows. The first call is `fit`."""
        if not hasattr(self, "meta_learner_"):
            self.fit(X, y)
            if classes is not None:
                self._codes(classes, classes)  # refuses a class that these first rows lack
            return self
        answers, codes = self._answers(self._matrix(X)), self._codes(X, y)
        self.meta_learner_.partial_fit(answers, codes, self.class_weights_[codes])
        return self

    @property
    def member_weights_(self) -> dict[str, float]:
        """Each member's share of the vote; 0 for one that is not selected."""
        return dict(zip(MEMBER_NAMES, self.meta_learner_.weights_.tolist(), strict=True))

    def _probabilities(self, matrix: np.ndarray) -> np.ndarray:
        votes = [self.members_[index].class_probabilities(matrix) for index in self.meta_learner_.selected_]
        return self.meta_learner_.combine(votes)
