import numpy as np
import pytest

from wardwatch.learning.hawks.flights import CopyingFlight, TransferFlight, s_shaped, v_shaped
from wardwatch.learning.hawks.search import Fitness, hunt, land, search_at_random

TARGET = np.arange(40) % 2 == 0


def distance(mask):
    return float((mask != TARGET).sum())


def test_a_subset_is_measured_once_and_none_beyond_the_budget():
    measured = []
    fitness = Fitness(lambda mask: measured.append(mask) or mask.sum(), budget=2)
    masks = np.array([[1, 1], [0, 0], [1, 1], [1, 0], [0, 1]], bool)
    assert fitness(masks).tolist() == fitness(masks).tolist() == [2, np.inf, 2, 1, np.inf]
    assert len(measured) == 2
    assert fitness.best.tolist() == [True, False]


def test_a_dive_takes_y_if_better_else_z_if_better_else_stays():
    hawks, aims = np.full((4, 1), 5), np.array([[4], [6], [9], [9]])
    diving = np.array([True, True, True, False])
    landed = land(hawks, np.full(4, 5), aims, diving, lambda rows: rows[:, 0], swerve=lambda aim: aim - 3)
    assert landed[:, 0].tolist() == [4, 3, 5, 9]


@pytest.mark.parametrize(
    ("flight", "transfer"),
    [(CopyingFlight, v_shaped), (TransferFlight, s_shaped), (TransferFlight, v_shaped)],
)
def test_hawks_beat_random_search_at_equal_evaluations(flight, transfer):
    hunted, drawn = ([Fitness(distance, 300) for _ in range(5)] for _ in range(2))
    for seed in range(5):
        hunt(hunted[seed], 40, 10, flight(transfer, np.random.default_rng(seed)))
        search_at_random(drawn[seed], 40, np.random.default_rng(seed))
    assert {len(fitness.known) for fitness in hunted + drawn} == {300}
    assert sum(distance(one.best) for one in hunted) < sum(distance(one.best) for one in drawn)
