"""The layers that networks are built from, for NumPy and JAX arrays alike.

A sequence is an array of (steps, rows, channels).
"""

from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Literal

import numpy as np

Array = Any  # NumPy's or JAX's
Weights = dict[str, Array]
Cell = Literal["rnn", "gru", "lstm"]

GATES = {"rnn": 1, "gru": 3, "lstm": 4}
KERNEL = 3


@dataclass
class Layers:
    """One pass over a network's weights.

    Given `rng`, the pass creates each weight that it asks for, so a network's shapes are stated only once.
    """

    weights: Weights
    xp: ModuleType = np
    dropout: Callable[[Array], Array] = lambda values: values
    rng: np.random.Generator | None = None
    multiplications: int = 0

    def weight(self, name: str, shape: tuple[int, ...], spread: float = 0.0) -> Array:
        if self.rng is not None and name not in self.weights:
            self.weights[name] = (spread * self.rng.standard_normal(shape)).astype(np.float32)
        return self.weights[name]

    def linear(self, name: str, values: Array, width: int) -> Array:
        fan_in = values.shape[-1]
        self.multiplications += values.size * width
        product = values.reshape(-1, fan_in) @ self.weight(name, (fan_in, width), fan_in**-0.5)
        return product.reshape(*values.shape[:-1], width)

    def dense(self, name: str, values: Array, width: int) -> Array:
        return self.linear(name, values, width) + self.weight(f"{name}_bias", (width,))

    def dense_by_step(self, name: str, sequence: Array, width: int) -> Array:
        """A dense layer with weights of its own for each step."""
        steps, _, fan_in = sequence.shape
        self.multiplications += sequence.size * width
        product = sequence @ self.weight(name, (steps, fan_in, width), fan_in**-0.5)
        return product + self.weight(f"{name}_bias", (steps, 1, width))

    def relu(self, values: Array) -> Array:
        return self.xp.maximum(values, 0)

    def sigmoid(self, values: Array) -> Array:
        return 0.5 * self.xp.tanh(0.5 * values) + 0.5

    def log_softmax(self, logits: Array) -> Array:
        shifted = logits - logits.max(axis=-1, keepdims=True)
        return shifted - self.xp.log(self.xp.exp(shifted).sum(axis=-1, keepdims=True))

    def convolution(self, name: str, sequence: Array, filters: int) -> Array:
        """A convolution along the steps, padded with zeros to keep their number."""
        edge = self.xp.zeros_like(sequence[: KERNEL // 2])
        padded = self.xp.concatenate([edge, sequence, edge])
        taps = [padded[tap : tap + len(sequence)] for tap in range(KERNEL)]
        return self.dense(name, self.xp.concatenate(taps, axis=-1), filters)

    def max_pool(self, sequence: Array) -> Array:
        """The larger of each two steps. An odd first step stands alone."""
        odd = len(sequence) % 2
        pooled = self.xp.maximum(sequence[odd::2], sequence[odd + 1 :: 2])
        return self.xp.concatenate([sequence[:odd], pooled])

    def recurrent(self, cell: Cell, sequence: Array, units: int) -> Array:
        """The cell's hidden state after the last step."""
        inputs = self.dense("recurrent_input", sequence, GATES[cell] * units)
        hidden = memory = self.xp.zeros_like(inputs[0, :, :units])
        for step, given in enumerate(inputs):
            # The first state is zero, and so is its product.
            past = self.linear("recurrent_state", hidden, GATES[cell] * units) if step else 0 * given
            if cell == "rnn":
                hidden = self.xp.tanh(given + past)
            elif cell == "gru":
                hidden = self._gru(given, past, hidden)
            else:
                hidden, memory = self._lstm(given + past, memory)
        return hidden

    def _gru(self, given: Array, past: Array, hidden: Array) -> Array:
        gated = 2 * hidden.shape[1]
        reset, update = self.xp.split(self.sigmoid(given[:, :gated] + past[:, :gated]), 2, axis=1)
        candidate = self.xp.tanh(given[:, gated:] + reset * past[:, gated:])
        return candidate + update * (hidden - candidate)

    def _lstm(self, summed: Array, memory: Array) -> tuple[Array, Array]:
        admit, forget, candidate, reveal = self.xp.split(summed, 4, axis=1)
        # The 1 starts the forget gate open (Jozefowicz et al., 2015).
        memory = self.sigmoid(forget + 1) * memory + self.sigmoid(admit) * self.xp.tanh(candidate)
        return self.sigmoid(reveal) * self.xp.tanh(memory), memory


class Network:
    """An architecture. Subclasses are frozen dataclasses, so that equal ones share one compilation."""

    def __call__(self, layers: Layers, inputs: Array) -> Array:
        raise NotImplementedError

    def losses(self, layers: Layers, inputs: Array, targets: Array) -> Array:
        """Each row's cross-entropy against one-hot targets."""
        return -(targets * layers.log_softmax(self(layers, inputs))).sum(axis=1)

    def penalty(self, weights: Weights) -> Array:
        return 0.0
