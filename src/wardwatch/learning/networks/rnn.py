"""A recurrent network."""

from dataclasses import dataclass

from wardwatch.learning.checked_settings import settings
from wardwatch.learning.networks.layers import Array, Cell, Layers, Network
from wardwatch.learning.networks.sequence import SequenceClassifier, SequenceNetwork


@dataclass(frozen=True)
class Recurrent(SequenceNetwork):
    cell: Cell

    def summary(self, layers: Layers, sequence: Array) -> Array:
        return layers.recurrent(self.cell, sequence, self.units)


@settings
class RNN(SequenceClassifier):
    """A recurrent layer, then dense layers.

    `cell` is "rnn" (Elman, 1990), "gru" (Cho et al., 2014) or "lstm" (Hochreiter and Schmidhuber, 1997).

    >>> RNN(units=8, epochs=3).fit([[0], [9]] * 20, ["normal", "dos"] * 20).predict([[9]]).tolist()
    ['dos']
    """

    cell: Cell = "rnn"

    def _network(self) -> Network:
        return Recurrent(*self._shape(), self.cell)
