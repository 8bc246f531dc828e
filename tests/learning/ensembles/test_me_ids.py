import copy

import numpy as np
import pytest

from wardwatch.errors import InputError
from wardwatch.learning.ensembles.me_ids import MEIDS

SMALL = {"units": 8, "epochs": 3, "batch_size": 32, "learning_rate": 0.03}


def traffic(seed):
    """In normal rows the first two columns rise together; in attacks one falls as the other rises."""
    rng = np.random.default_rng(seed)
    attack, level = rng.random(600) < 0.4, rng.uniform(1, 3, 600) * rng.choice([-1, 1], 600)
    return np.column_stack([level, np.where(attack, -level, level)]), np.where(attack, "attack", "normal")


@pytest.fixture(scope="module")
def model():
    return MEIDS(**SMALL).fit(*traffic(0))


def test_each_autoencoder_rebuilds_its_own_class_best_and_can_vote(model):
    rows, labels = traffic(1)
    matrix = model._matrix(rows)
    for member, own in zip(model.members_[:2], ("normal", "attack"), strict=True):
        errors = member.autoencoder.squared_errors(matrix).mean(axis=1)
        assert errors[labels == own].mean() < errors[labels != own].mean() / 10
        assert (model.classes_[member.class_probabilities(matrix).argmax(axis=1)] == labels).mean() > 0.95


def test_feedback_drops_the_members_that_were_sabotaged(model):
    model = copy.deepcopy(model)
    trusted = model.meta_learner_.selected_
    for index in trusted:
        member = model.members_[index]
        if index < 2:
            member.calibration_.coef_ *= -1
            member.calibration_.intercept_ *= -1
        else:
            member.weights_["output"] *= -1
    assert model.score(*traffic(1)) < 0.1
    model.partial_fit(*traffic(2))
    assert not model.meta_learner_.weights_[trusted].any()
    assert model.score(*traffic(1)) > 0.95


def test_the_selected_members_keep_to_the_budget():
    model = MEIDS(**SMALL, budget=0.1).fit(*traffic(0))
    costs = np.array([member.cost_ for member in model.members_])
    assert costs.max() > 0.1 * costs.sum() >= costs[model.meta_learner_.selected_].sum()


def test_cross_validation_judges_the_members_on_every_row():
    model = MEIDS(**SMALL, folds=2).fit(*traffic(0))
    assert len(model.meta_learner_.truth_) == 600
    assert model.score(*traffic(1)) > 0.95


def test_feedback_with_a_new_label_is_refused_and_changes_nothing(model):
    before = model.member_weights_
    with pytest.raises(InputError, match="not trained on the labels 'worm'"):
        model.partial_fit([[1, 1]], ["worm"])
    assert model.member_weights_ == before
