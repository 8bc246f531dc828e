import numpy as np
import pytest

from wardwatch.errors import InputError
from wardwatch.learning.networks.dnn import DNN
from wardwatch.learning.networks.estimator import NetworkSettings
from wardwatch.learning.networks.training import train

RNG = np.random.default_rng(0)
ATTACK = RNG.random(2000) < 0.1
ROWS = RNG.normal(size=(2000, 3)) + ATTACK[:, None] * [1, 0, 0]


def network(**settings):
    return DNN(**{"units": 8, "batch_size": 32, "epochs": 4, "learning_rate": 0.01, **settings}).fit(
        ROWS, ATTACK
    )


def train_with_losses(losses):
    """Trains while validation reports `losses`; gives the result, and the weights that it was shown."""
    model, shown = network(epochs=1), []

    def validation_loss(weights):
        shown.append(weights)
        return losses[len(shown) - 1]

    def batch(rows):
        return np.ones((32, 32), np.float32), np.eye(4, dtype=np.float32)[rows % 2], np.ones(32, np.float32)

    schedule = NetworkSettings(batch_size=32, patience=2)
    return train(model._network(), model.weights_, batch, np.arange(9), validation_loss, schedule, RNG), shown


def test_training_stops_when_patience_runs_out_and_keeps_the_best_epoch():
    (weights, history), shown = train_with_losses([0.5, 0.6, 0.3, 0.4, 0.35, 0.1])
    assert history == [0.5, 0.6, 0.3, 0.4, 0.35]
    assert weights is shown[2]


def test_a_diverged_network_is_refused():
    with pytest.raises(InputError, match="lower learning_rate"):
        train_with_losses([np.nan] * 3)


def test_balanced_class_weights_find_the_rare_class():
    plain, balanced = (
        network(class_weight=weight).predict(ROWS)[ATTACK].mean() for weight in (None, "balanced")
    )
    # The best even-odds rule for classes one deviation apart finds 69%.
    assert plain < 0.2 < 0.55 < balanced


def test_l2_shrinks_the_weights():
    free, held = (abs(network(l2=l2).weights_["hidden0"]).sum() for l2 in (0, 0.1))
    assert held < free / 5


@pytest.mark.parametrize("change", [{"random_state": 1}, {"dropout": 0.5}, {"noise": 0.5}])
def test_the_seed_dropout_and_noise_change_training_but_never_scoring(change):
    changed = network(**change)
    assert abs(changed.predict_proba(ROWS) - network().predict_proba(ROWS)).max() > 0.01
    assert np.array_equal(changed.predict_proba(ROWS), changed.predict_proba(ROWS))


def test_progress_goes_to_standard_error(capsys):
    network(verbose=True, epochs=2)
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("validation loss")) == ("", 2)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"epochs": 0}, "epochs cannot be 0"),
        ({"units": "many"}, "units cannot be 'many'"),
        ({"dropout": 1}, "dropout cannot be 1: it should be less than 1"),
        ({"class_weight": "even"}, "class_weight cannot be 'even'"),
        ({"class_weight": {0: 0, 1: 0}}, "class_weight"),
    ],
)
def test_a_bad_setting_is_named(setting, message):
    with pytest.raises(InputError, match=message):
        network(**setting)


def test_a_grid_search_may_pass_numpy_numbers():
    assert len(network(epochs=np.int64(2), dropout=np.float32(0.2)).validation_losses_) == 2
