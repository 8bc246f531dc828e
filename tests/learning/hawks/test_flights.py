import numpy as np
import pytest

from wardwatch.learning.hawks.flights import CopyingFlight, Scene, TransferFlight, s_shaped, v_shaped
from wardwatch.learning.hawks.moves import Tactic


class Quarters:
    """Draws 0.25 every time, which makes the jump strength 1.5."""

    def random(self, size=None):
        return np.full(size or (), 0.25)

    def permutation(self, values):
        return values


def bits(text):
    return np.array([bit == "1" for bit in text])


def test_s_shape_keeps_a_feature_with_the_sigmoid_of_its_position():
    # The sigmoid of 10·(0.6 - 0.5) is 0.731.
    assert s_shaped(np.full(2, 0.6), bits("00"), np.array([0.73, 0.74])).tolist() == [True, False]


def test_v_shape_flips_a_feature_with_the_tanh_of_its_step():
    # tanh(0.5) is 0.462, and a step beyond the bounds is none.
    flipped = v_shaped(np.array([0.5, 0.5, 0.5, 3]), bits("0011"), np.array([0.46, 0.47, 0.46, 0]))
    assert flipped.tolist() == [True, False, False, True]


@pytest.mark.parametrize(
    ("tactic", "position"),
    [
        (Tactic.PERCH_BY_HAWK, [0.75, 0.875]),
        (Tactic.PERCH_BY_FAMILY, [0.4375, -0.3125]),
        (Tactic.SOFT_BESIEGE, [0.4, -1.4]),
        (Tactic.HARD_BESIEGE, [0.6, -0.4]),
        (Tactic.SOFT_DIVE, [0.4, -0.4]),
        (Tactic.HARD_DIVE, [0.6, -0.1]),
    ],
)
def test_each_tactic_flies_to_its_equations_position(tactic, position):
    scene = Scene(hawk=bits("01"), other=bits("11"), prey=bits("10"), mean=np.array([0.5, 0.25]), energy=0.4)
    flight = TransferFlight(lambda position, hawk, draws: position, Quarters())
    assert flight.move(tactic, scene) == pytest.approx(position)


@pytest.mark.parametrize(
    ("tactic", "energy", "moved"),
    [
        (Tactic.HARD_BESIEGE, 0.2, "1000000011"),
        (Tactic.SOFT_BESIEGE, 0.6, "1111110011"),
        (Tactic.SOFT_DIVE, -0.6, "1111100011"),
        (Tactic.HARD_DIVE, 0.25, "1111110000"),
    ],
)
def test_copying_takes_features_from_the_prey(tactic, energy, moved):
    scene = Scene(bits("0000000011"), bits("1111000000"), bits("1111111111"), np.zeros(10), energy)
    assert CopyingFlight(v_shaped, Quarters()).move(tactic, scene).tolist() == bits(moved).tolist()
