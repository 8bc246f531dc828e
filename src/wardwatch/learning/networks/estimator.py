"""What every network estimator shares: its settings, how it is trained, and how it is run."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from wardwatch.learning.checked_settings import Amount, Count, Portion, Seed, Share, Size, draw_seed, settings
from wardwatch.learning.networks.layers import Layers, Network, Weights
from wardwatch.learning.preparation import Preparation
from wardwatch.learning.splits import Split

# Inputs are padded to a multiple of this, so that tables of similar width share one compilation.
WIDTH_STEP = 32
# Rows are scored this many at a time, which keeps a layer's values in the processor's cache.
CHUNK_ROWS = 512

# Row numbers to the network's input for those rows.
Reader = Callable[[np.ndarray], np.ndarray]


def padded(matrix: np.ndarray, multiple: int = WIDTH_STEP) -> np.ndarray:
    """With zeros after the last axis's values, up to a multiple of `multiple`."""
    *outer, width = matrix.shape
    wide = np.zeros((*outer, width + -width % multiple), np.float32)
    wide[..., :width] = matrix
    return wide


def row_reader(matrix: np.ndarray) -> Reader:
    return lambda rows: padded(matrix[rows])


def run(network: Network, weights: Weights, read: Reader, rows: np.ndarray) -> np.ndarray:
    """The network's output for `rows`, computed by NumPy."""
    starts = range(0, max(len(rows), 1), CHUNK_ROWS)
    return np.concatenate([network(Layers(weights), read(rows[at : at + CHUNK_ROWS])) for at in starts])


@settings
class NetworkSettings:
    """The settings of every network.

    units : the width of the hidden layers.
    epochs, patience : training ends after `epochs`, or after `patience` in a row that do not help validation.
    dropout, l2, noise : regularisers; `noise` augments each batch with Gaussian noise of that deviation.
    scaling : how numbers are scaled after a signed logarithm; None takes them as they are.
    verbose : report each epoch on standard error.
    """

    units: Size = 64
    epochs: Count = 40
    patience: Count = 6
    batch_size: Size = 256
    learning_rate: Share = 0.003
    dropout: Portion = 0.1
    l2: Amount = 1e-6
    noise: Amount = 0.0
    scaling: Literal["zscore", "minmax"] | None = "zscore"
    verbose: bool = False
    random_state: Seed = 0

    def _preparation(self) -> Preparation:
        return Preparation("onehot", self.scaling, logarithm=self.scaling is not None)


class TrainedNetwork(NetworkSettings):
    """After training, `weights_` holds NumPy arrays and `cost_` the multiplications needed to score a row."""

    def _network(self) -> Network:
        raise NotImplementedError

    def _train(
        self,
        read: Reader,
        targets: Reader,
        row_weights: np.ndarray,
        split: Split,
        errors: Callable[[np.ndarray, np.ndarray], np.ndarray],
    ) -> None:
        """Fit on `split.train`, until `errors(outputs, targets)` stop falling on `split.test`."""
        from wardwatch.learning.networks.training import train

        rng, network = np.random.default_rng(draw_seed(self.random_state)), self._network()
        first_pass = Layers({}, rng=rng)
        network(first_pass, read(split.train[:1]))
        self.cost_ = first_pass.multiplications
        held_targets = targets(split.test)

        def batch(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            inputs = read(rows)
            if self.noise:
                inputs = inputs + np.float32(self.noise) * rng.standard_normal(inputs.shape, np.float32)
            return inputs, targets(rows), row_weights[rows]

        def validation_loss(weights: Weights) -> float:
            outputs = run(network, weights, read, split.test)
            return float(np.mean(row_weights[split.test] * errors(outputs, held_targets)))

        self.weights_, self.validation_losses_ = train(
            network, first_pass.weights, batch, split.train, validation_loss, self, rng
        )

    def _outputs(self, read: Reader, row_count: int, part: Network | None = None) -> np.ndarray:
        # In single precision, a row's last digits would depend on its place in the batch.
        weights = {name: weight.astype(float) for name, weight in self.weights_.items()}
        return run(part or self._network(), weights, read, np.arange(row_count))
