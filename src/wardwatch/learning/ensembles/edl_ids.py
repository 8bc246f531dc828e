"""EDL-IDS: an unweighted vote of networks."""

import numpy as np

from wardwatch.learning.checked_settings import draw_seed
from wardwatch.learning.ensembles.network_ensemble import NetworkEnsemble
from wardwatch.learning.networks.cnn import CNN
from wardwatch.learning.networks.rnn import RNN
from wardwatch.learning.sampling import hold_out


class EDLIDS(NetworkEnsemble):
    """The mean of a CNN's, an LSTM's and an RNN's probabilities.

    A reconstruction: the ME-IDS paper names this baseline and does not describe it.

    >>> EDLIDS(units=8, epochs=3).fit([[0], [9]] * 20, ["normal", "dos"] * 20).predict([[9]]).tolist()
    ['dos']
    """

    def _fit(self, matrix: np.ndarray, codes: np.ndarray) -> None:
        examples, seed = self._examples(matrix, codes), draw_seed(self.random_state)
        rng, split = np.random.default_rng(seed), hold_out(codes, seed)
        members = [self._member(CNN, rng), self._member(RNN, rng, cell="lstm"), self._member(RNN, rng)]
        self.members_ = self._fitted(members, examples, [split] * len(members))

    def _probabilities(self, matrix: np.ndarray) -> np.ndarray:
        return np.mean(self._answers(matrix), axis=0)
