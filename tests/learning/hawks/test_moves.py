"""Expected positions are worked out by hand from the equations of Heidari et al., 2019."""

import numpy as np
import pytest

from wardwatch.learning.hawks import moves
from wardwatch.learning.hawks.moves import Tactic

HAWK, OTHER, PREY, MEAN = np.array([[0.2, 0.9], [0.5, 0.1], [0.6, 0.4], [0.3, 0.7]])


def test_energy_and_jump():
    assert moves.escape_energy(-0.8, progress=5 / 20) == pytest.approx(-1.2)
    assert moves.escape_energy(0.8, progress=1) == 0
    assert moves.jump_strength(0.25) == 1.5


@pytest.mark.parametrize(
    ("energy", "chance", "tactic"),
    [
        (1.0, 0.5, Tactic.PERCH_BY_HAWK),
        (-1.7, 0.49, Tactic.PERCH_BY_FAMILY),
        (-0.99, 0.5, Tactic.SOFT_BESIEGE),
        (0.5, 0.49, Tactic.SOFT_DIVE),
        (0.49, 0.5, Tactic.HARD_BESIEGE),
        (-0.49, 0.1, Tactic.HARD_DIVE),
    ],
)
def test_energy_and_chance_choose_the_tactic(energy, chance, tactic):
    assert moves.choose_tactic(energy, chance) is tactic


def test_perching_by_a_random_hawk():
    # 0.5 - 0.4·|0.5 - 0.1| and 0.1 - 0.4·|0.1 - 0.45|
    assert moves.perch_by_hawk(HAWK, OTHER, r1=0.4, r2=0.25) == pytest.approx([0.34, -0.04])


def test_perching_by_the_family():
    # (0.3, -0.3) - 0.5·(-1 + 0.75·4)
    assert moves.perch_by_family(PREY, MEAN, r3=0.5, r4=0.75, bounds=(-1, 3)) == pytest.approx([-0.7, -1.3])


def test_soft_besiege():
    # 0.4 - 0.8·|0.9 - 0.2| and -0.5 - 0.8·|0.6 - 0.9|
    assert moves.soft_besiege(HAWK, PREY, energy=0.8, jump=1.5) == pytest.approx([-0.16, -0.74])


def test_hard_besiege():
    # 0.6 + 0.3·0.4 and 0.4 + 0.3·0.5
    assert moves.hard_besiege(HAWK, PREY, energy=-0.3) == pytest.approx([0.72, 0.55])


def test_soft_and_hard_dives():
    # 0.6 - 0.8·|0.9 - 0.2| and 0.4 - 0.8·|0.6 - 0.9|
    assert moves.dive(HAWK, PREY, energy=0.8, jump=1.5) == pytest.approx([0.04, 0.16])
    # 0.6 - 0.2·|0.9 - 0.3| and 0.4 - 0.2·|0.6 - 0.7|
    assert moves.dive(MEAN, PREY, energy=0.2, jump=1.5) == pytest.approx([0.48, 0.38])


def test_levy_flight():
    # Mantegna's sigma for an index of 1.5 is 0.6966, and 8 to the power 1/1.5 is 4.
    flown = moves.levy_flight(PREY, sizes=np.array([0.5, 1]), u=np.array([2, -1]), v=np.array([-8, 1]))
    assert flown == pytest.approx([0.6 + 0.6966 / 4, 0.4 - 0.6966], abs=1e-4)
