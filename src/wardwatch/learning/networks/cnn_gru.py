"""The hybrid of a convolutional and a recurrent network."""

from dataclasses import dataclass

from wardwatch.learning.checked_settings import Size, settings
from wardwatch.learning.networks.cnn import convolved
from wardwatch.learning.networks.layers import Array, Cell, Layers, Network
from wardwatch.learning.networks.rnn import Recurrent
from wardwatch.learning.networks.sequence import SequenceClassifier, Steps


@dataclass(frozen=True)
class ConvolutionalRecurrent(Recurrent):
    def summary(self, layers: Layers, sequence: Array) -> Array:
        return super().summary(layers, convolved(layers, sequence, self.units))


@settings
class CNNGRU(SequenceClassifier):
    """Convolution, ReLU, pooling and dropout feed a GRU, then a dense classifier.

    Hemalatha, Mohan et al., "Predictive IoT-AI Model for Cyber Threat Detection in Smart Healthcare
    Environments", 2024, doi:10.2478/jsiot-2024-0002. With `cell="lstm"` it is that paper's CNN-LSTM.

    >>> CNNGRU(units=8, epochs=3).fit([[0], [9]] * 20, ["normal", "dos"] * 20).predict([[9]]).tolist()
    ['dos']
    """

    units: Size = 32
    steps: Steps = 8
    cell: Cell = "gru"

    def _network(self) -> Network:
        return ConvolutionalRecurrent(*self._shape(), self.cell)
