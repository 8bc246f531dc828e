"""The moves of Harris hawks optimisation, as functions of positions and random draws.

Heidari, Mirjalili, Faris, Aljarah, Mafarja and Chen, "Harris hawks optimization: Algorithm and
applications", 2019. `prey` is the best position so far, and `mean` the hawks' mean in each dimension.
"""

from enum import Enum, auto
from math import gamma, pi, sin

import numpy as np

Position = np.ndarray

LEVY_BETA = 1.5
LEVY_SIGMA = (
    gamma(1 + LEVY_BETA)
    * sin(pi * LEVY_BETA / 2)
    / (gamma((1 + LEVY_BETA) / 2) * LEVY_BETA * 2 ** ((LEVY_BETA - 1) / 2))
) ** (1 / LEVY_BETA)


class Tactic(Enum):
    PERCH_BY_HAWK = auto()
    PERCH_BY_FAMILY = auto()
    SOFT_BESIEGE = auto()
    HARD_BESIEGE = auto()
    SOFT_DIVE = auto()
    HARD_DIVE = auto()


def escape_energy(initial: float, progress: float) -> float:
    """E = 2·E₀·(1 - t/T)."""
    return 2 * initial * (1 - progress)


def jump_strength(r5: float) -> float:
    return 2 * (1 - r5)


def choose_tactic(energy: float, chance: float) -> Tactic:
    """`chance` is the paper's q while exploring and its r afterwards."""
    if abs(energy) >= 1:
        return Tactic.PERCH_BY_HAWK if chance >= 0.5 else Tactic.PERCH_BY_FAMILY
    if abs(energy) >= 0.5:
        return Tactic.SOFT_BESIEGE if chance >= 0.5 else Tactic.SOFT_DIVE
    return Tactic.HARD_BESIEGE if chance >= 0.5 else Tactic.HARD_DIVE


def perch_by_hawk(hawk: Position, other: Position, r1: float, r2: float) -> Position:
    return other - r1 * abs(other - 2 * r2 * hawk)


def perch_by_family(
    prey: Position, mean: Position, r3: float, r4: float, bounds: tuple[float, float] = (0, 1)
) -> Position:
    return (prey - mean) - r3 * (bounds[0] + r4 * (bounds[1] - bounds[0]))


def soft_besiege(hawk: Position, prey: Position, energy: float, jump: float) -> Position:
    return (prey - hawk) - energy * abs(jump * prey - hawk)


def hard_besiege(hawk: Position, prey: Position, energy: float) -> Position:
    return prey - energy * abs(prey - hawk)


def dive(start: Position, prey: Position, energy: float, jump: float) -> Position:
    """Y. A soft dive starts from the hawk, and a hard dive from the mean."""
    return prey - energy * abs(jump * prey - start)


def levy_flight(aim: Position, sizes: Position, u: Position, v: Position) -> Position:
    """Z = Y + S·Lévy, from uniform `sizes` and standard normal `u` and `v` (Mantegna, 1994).

    The paper scales the step by 0.01 and its authors' code does not. So small a step would flip no bit.
    """
    return aim + sizes * u * LEVY_SIGMA / abs(v) ** (1 / LEVY_BETA)
