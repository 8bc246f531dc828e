"""DIS-IoT: four networks joined by a dense layer."""

import numpy as np

from wardwatch.learning.checked_settings import draw_seed
from wardwatch.learning.ensembles.network_ensemble import JOINING_SHARE, NetworkEnsemble
from wardwatch.learning.networks.classifier import Examples
from wardwatch.learning.networks.cnn import CNN
from wardwatch.learning.networks.dnn import DNN
from wardwatch.learning.networks.rnn import RNN
from wardwatch.learning.sampling import hold_out
from wardwatch.learning.splits import Split


class DISIoT(NetworkEnsemble):
    """A shallow and a deep dense network, a CNN and an LSTM, joined by a dense layer fitted on held-out rows.

    A reconstruction: the ME-IDS paper names this baseline and does not describe it.

    >>> DISIoT(units=8, epochs=3).fit([[0], [9]] * 20, ["normal", "dos"] * 20).predict([[9]]).tolist()
    ['dos']
    """

    def _fit(self, matrix: np.ndarray, codes: np.ndarray) -> None:
        examples, seed = self._examples(matrix, codes), draw_seed(self.random_state)
        rng, split = np.random.default_rng(seed), hold_out(codes, seed, JOINING_SHARE)
        members = [
            self._member(DNN, rng, depth=1),
            self._member(DNN, rng),
            self._member(CNN, rng),
            self._member(RNN, rng, cell="lstm"),
        ]
        self.members_ = self._fitted(members, examples, [split] * len(members))
        answers = Examples(np.hstack(self._answers(matrix)), codes, examples.weights)
        inner = hold_out(codes[split.test], seed)
        self.joint_ = self._member(DNN, rng, depth=1)
        self.joint_.fit_examples(answers, Split(split.test[inner.train], split.test[inner.test]))

    def _probabilities(self, matrix: np.ndarray) -> np.ndarray:
        return self.joint_.class_probabilities(np.hstack(self._answers(matrix)))
