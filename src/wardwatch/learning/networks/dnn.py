"""A fully connected network."""

from dataclasses import dataclass

from wardwatch.learning.checked_settings import Count, settings
from wardwatch.learning.networks.classifier import NetworkClassifier
from wardwatch.learning.networks.layers import Array, Layers, Network


@dataclass(frozen=True)
class Dense(Network):
    units: int
    outputs: int
    depth: int

    def __call__(self, layers: Layers, inputs: Array) -> Array:
        for level in range(self.depth):
            inputs = layers.relu(layers.dense(f"hidden{level}", inputs, self.units))
        return layers.dense("output", layers.dropout(inputs), self.outputs)


@settings
class DNN(NetworkClassifier):
    """`depth` dense layers with ReLU (Rumelhart, Hinton and Williams, 1986): a baseline of the xNN paper.

    >>> DNN(units=8, epochs=3).fit([[0], [9]] * 20, ["normal", "dos"] * 20).predict([[9]]).tolist()
    ['dos']
    """

    depth: Count = 3

    def _network(self) -> Network:
        return Dense(self.units, self._output_count, self.depth)
