"""A one-dimensional convolutional network."""

from dataclasses import dataclass

from wardwatch.learning.networks.layers import Array, Layers, Network
from wardwatch.learning.networks.sequence import SequenceClassifier, SequenceNetwork


def convolved(layers: Layers, sequence: Array, filters: int) -> Array:
    """Convolution, ReLU, pooling and dropout."""
    return layers.dropout(layers.max_pool(layers.relu(layers.convolution("convolution", sequence, filters))))


@dataclass(frozen=True)
class Convolutional(SequenceNetwork):
    def summary(self, layers: Layers, sequence: Array) -> Array:
        return layers.xp.concatenate(list(convolved(layers, sequence, self.units)), axis=1)


class CNN(SequenceClassifier):
    """Convolution and pooling, then dense layers (LeCun et al., 1989): a baseline of two of the papers.

    >>> CNN(units=8, epochs=3).fit([[0], [9]] * 20, ["normal", "dos"] * 20).predict([[9]]).tolist()
    ['dos']
    """

    def _network(self) -> Network:
        return Convolutional(*self._shape())
