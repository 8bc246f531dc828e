import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import expit

from wardwatch.learning.networks.cnn_gru import ConvolutionalRecurrent
from wardwatch.learning.networks.layers import Layers


def sequence(*values):
    return np.array(values, float).reshape(-1, 1, 1)


def cell(input_weights, state_weights):
    return Layers(
        {
            "recurrent_input": np.array([input_weights]),
            "recurrent_input_bias": np.zeros(len(input_weights)),
            "recurrent_state": np.array([state_weights]),
        }
    )


def test_convolution_matches_numpy():
    layers = Layers({"c": np.array([[1.0], [2], [-3]]), "c_bias": np.array([10.0])})
    expected = np.correlate([1, 4, 2, 8], [1, 2, -3], "same") + 10
    assert layers.convolution("c", sequence(1, 4, 2, 8), 1).ravel().tolist() == expected.tolist()


def test_pooling_keeps_the_latest_step_of_an_odd_sequence():
    assert Layers({}).max_pool(sequence(5, 1, 4, 2, 8)).ravel().tolist() == [5, 4, 8]


def test_the_plain_cell_follows_its_equation():
    hidden = cell([0.5], [2.0]).recurrent("rnn", sequence(1, -2), 1)
    assert hidden.item() == pytest.approx(np.tanh(-1 + 2 * np.tanh(0.5)))


def test_the_gru_follows_its_equations():
    first = (1 - expit(0.2)) * np.tanh(0.3)
    reset, update = expit(0.2 + 0.4 * first), expit(0.4 + 0.5 * first)
    second = update * first + (1 - update) * np.tanh(0.6 + 0.6 * reset * first)
    assert cell([0.1, 0.2, 0.3], [0.4, 0.5, 0.6]).recurrent("gru", sequence(1, 2), 1).item() == pytest.approx(
        second
    )


def test_the_lstm_follows_its_equations():
    memory = expit(0.1) * np.tanh(0.3)
    first = expit(0.4) * np.tanh(memory)
    memory = expit(1.4 + 0.6 * first) * memory + expit(0.2 + 0.5 * first) * np.tanh(0.6 + 0.7 * first)
    hidden = cell([0.1, 0.2, 0.3, 0.4], [0.5, 0.6, 0.7, 0.8]).recurrent("lstm", sequence(1, 2), 1)
    assert hidden.item() == pytest.approx(expit(0.8 + 0.8 * first) * np.tanh(memory))


def test_numpy_scores_what_jax_trains():
    rng = np.random.default_rng(0)
    network, inputs = ConvolutionalRecurrent(4, 2, False, "gru"), rng.random((3, 4, 5), np.float32)
    layers = Layers({}, rng=rng)
    scored = network(layers, inputs)
    assert scored == pytest.approx(
        np.array(network(Layers(layers.weights, jnp), jnp.array(inputs))), abs=1e-3
    )


def test_a_pass_counts_its_multiplications():
    layers = Layers({}, rng=np.random.default_rng(0))
    layers.dense("second", layers.dense("first", np.ones((1, 5)), 3), 2)
    assert layers.multiplications == 5 * 3 + 3 * 2
