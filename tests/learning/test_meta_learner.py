import doctest

import numpy as np
import pytest

from wardwatch.errors import InputError
from wardwatch.learning import meta_learner
from wardwatch.learning.meta_learner import MetaLearner

TRUTH = np.arange(900) % 2


def member(on_truth):
    """A member that gives each row's true class the stated probability."""
    attack = np.where(TRUTH == 1, on_truth, 1 - np.asarray(on_truth))
    return np.column_stack([1 - attack, attack])


def blind_to(third, elsewhere=0.99):
    return member(np.where(np.arange(900) // 300 == third, 0.3, elsewhere))


def test_meta_features_and_score_match_a_count_by_hand():
    answers = np.array([[0.8, 0.2], [0.4, 0.6], [0.75, 0.25], [0.1, 0.9]])
    fitted = MetaLearner().fit([answers], [0, 1, 1, 1])
    geometric_mean = (0.8 * 0.6 * 0.25 * 0.9) ** 0.25
    assert fitted.accuracy_[0] == pytest.approx(0.75)
    assert fitted.loss_[0] == pytest.approx(-np.log(geometric_mean))
    assert fitted.confidence_[0] == pytest.approx(0.7625)
    assert fitted.scores_[0] == pytest.approx(0.75 * geometric_mean * 0.9875)


def test_weights_reach_the_optimum_known_in_closed_form():
    # Only the first is right on 200 rows, only the second on 100: the loss is -200 log w - 100 log(1 - w).
    rows = np.arange(900)
    fitted = MetaLearner().fit([member(1.0 * (rows >= 100)), member(1.0 * (rows < 700))], TRUTH)
    assert fitted.weights_ == pytest.approx([2 / 3, 1 / 3], abs=0.01)
    assert (np.diff(fitted.losses_) <= 0).all()


@pytest.mark.parametrize(
    "sabotaged",
    [
        1 - blind_to(2),
        member(np.random.default_rng(0).uniform(size=900)),
        np.tile([0.0, 1.0], (900, 1)),
        np.full((900, 2), np.nan),
    ],
    ids=["inverted", "random", "constant", "not-a-number"],
)
def test_a_sabotaged_member_is_dropped(sabotaged):
    fitted = MetaLearner().fit([blind_to(0), sabotaged, blind_to(1)], TRUTH)
    assert fitted.selected_.tolist() == [0, 2]
    assert fitted.weights_ == pytest.approx([0.5, 0, 0.5])


@pytest.mark.parametrize(("budget", "selected"), [(None, [2]), (10, [2]), (9, [0, 1]), (2.5, [0])])
def test_selection_keeps_to_the_budget(budget, selected):
    members = [blind_to(0), blind_to(1), member(0.99)]
    assert MetaLearner(budget).fit(members, TRUTH, costs=[2, 3, 10]).selected_.tolist() == selected


def test_two_cheap_members_beat_the_best_single_one_that_fills_the_budget():
    members = [member(0.7), blind_to(0), blind_to(1)]
    fitted = MetaLearner(budget=2).fit(members, TRUTH, costs=[2, 1, 1])
    assert fitted.loss_.argmin() == 0
    assert fitted.selected_.tolist() == [1, 2]


def test_a_budget_that_buys_nothing_is_refused():
    with pytest.raises(InputError, match="cheapest member's cost, 2"):
        MetaLearner(budget=1).fit([blind_to(0)], TRUTH, costs=[2])


def test_feedback_moves_the_vote_to_the_member_that_is_now_right():
    learner = MetaLearner(memory=900).fit([member(0.95), member(0.6)], TRUTH)
    assert learner.weights_.tolist() == [1, 0]
    assert learner.partial_fit([member(0.2), member(0.9)], TRUTH).weights_.tolist() == [0, 1]


def test_one_row_of_feedback_does_not_erase_what_was_learned():
    learner = MetaLearner().fit([member(0.95), member(0.6)], TRUTH)
    learner.partial_fit([member(0.2)[:1], member(0.9)[:1]], TRUTH[:1])
    assert learner.weights_.tolist() == [1, 0]


def test_the_vote_is_the_weighted_mean_of_the_selected_members():
    fitted = MetaLearner().fit([blind_to(0), 1 - blind_to(2), blind_to(1)], TRUTH)
    vote = fitted.combine([np.array([[0.2, 0.8]]), np.array([[0.6, 0.4]])])
    assert vote[0] == pytest.approx([0.4, 0.6])


def test_the_example_in_the_docstring_runs():
    assert doctest.testmod(meta_learner) == (0, 3)
