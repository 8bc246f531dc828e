"""The one training loop, and the only module that imports JAX. It runs on a GPU when JAX has one."""

import sys
from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
import optax

from wardwatch.errors import InputError
from wardwatch.learning.networks.layers import Array, Layers, Network, Weights

# A small table is passed over several times an epoch, so that it gets enough steps.
LEAST_STEPS = 40
# Validation and the result use a running mean of the weights, which is steadier than the last step's.
AVERAGING = 0.99
# An epoch that lowers the validation loss by less than this share, or this amount, is stale.
LEAST_GAIN = 0.005
NEGLIGIBLE_LOSS = 1e-6
# The learning rate is multiplied by this after a stale epoch.
SLOWING = 0.8

# Row numbers to inputs, targets and row weights.
Batch = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray, np.ndarray]]


class Schedule(Protocol):
    epochs: int
    batch_size: int
    learning_rate: float
    dropout: float
    l2: float
    patience: int
    verbose: bool


class State(NamedTuple):
    weights: Weights
    averaged: Weights
    moments: Any


@partial(jax.jit, static_argnames="network", donate_argnames="state")
def _step(network: Network, state: State, batch: tuple[Array, ...], rates: Array, seed: Array) -> State:
    inputs, targets, row_weights = batch
    learning_rate, dropout, l2, averaging = rates

    layer_numbers = count()

    def drop(values: Array) -> Array:
        key = jax.random.wrap_key_data(seed + next(layer_numbers), impl="rbg")
        kept = jax.random.uniform(key, values.shape) >= dropout
        return jnp.where(kept, values / (1 - dropout), 0)

    def loss(weights: Weights) -> Array:
        losses = network.losses(Layers(weights, jnp, drop), inputs, targets)
        return (row_weights * losses).mean() + network.penalty(weights)

    gradients = jax.tree.map(lambda g, w: g + l2 * w, jax.grad(loss)(state.weights), state.weights)
    directions, moments = optax.scale_by_adam(b2=0.99).update(gradients, state.moments)
    weights = jax.tree.map(lambda w, d: w - learning_rate * d, state.weights, directions)
    return State(weights, optax.incremental_update(weights, state.averaged, 1 - averaging), moments)


def train(
    network: Network,
    weights: Weights,
    batch: Batch,
    rows: np.ndarray,
    validation_loss: Callable[[Weights], float],
    schedule: Schedule,
    rng: np.random.Generator,
) -> tuple[Weights, list[float]]:
    """Adam over `rows` until validation stops improving. Returns the best weights and each epoch's loss.

    Every batch has the same shape, so a network is compiled once however many rows there are.
    """
    zeros = jax.tree.map(np.zeros_like, weights)
    start = State(weights, weights, optax.ScaleByAdamState(np.int32(0), zeros, zeros))
    # Each step overwrites the state in place, so no two parts may share memory.
    state = jax.device_put(jax.tree.map(np.array, start))
    steps = max(LEAST_STEPS, -(-len(rows) // schedule.batch_size))
    learning_rate, stale, history = schedule.learning_rate, 0, []
    best, least = weights, np.inf
    for epoch in range(schedule.epochs):
        order = np.resize(rng.permutation(rows), (steps, schedule.batch_size))
        seeds = rng.integers(2**31, size=(steps, 4), dtype=np.uint32)
        for step, (chosen, seed) in enumerate(zip(order, seeds, strict=True), epoch * steps):
            averaging = min(AVERAGING, step / (step + 9))  # short at first, to forget the random start
            rates = np.array([learning_rate, schedule.dropout, schedule.l2, averaging], np.float32)
            state = _step(network, state, batch(chosen), rates, seed)
        averaged = jax.tree.map(np.array, state.averaged)
        history.append(validation_loss(averaged))
        if schedule.verbose:
            name = type(network).__name__
            print(f"{name}, epoch {epoch + 1}: validation loss {history[-1]:.5f}", file=sys.stderr)
        stale = 0 if history[-1] < (1 - LEAST_GAIN) * least - NEGLIGIBLE_LOSS else stale + 1
        if history[-1] < least:
            best, least = averaged, history[-1]
        if stale >= schedule.patience:
            break
        learning_rate *= SLOWING if stale else 1
    if not np.isfinite(least):
        raise InputError("training diverged; lower learning_rate")
    return best, history
