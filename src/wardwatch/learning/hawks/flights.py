"""How a hawk moves from one subset of features to the next. A subset is a mask."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from wardwatch.learning.hawks import moves
from wardwatch.learning.hawks.moves import Position, Tactic

Mask = np.ndarray
# A position, the hawk that was moved to it, and uniform draws, to a subset.
Transfer = Callable[[Position, Mask, np.ndarray], Mask]

# So steep that a bit which the move leaves alone flips once in 150 times.
STEEPNESS = 10


class Scene(NamedTuple):
    """What one hawk sees. `other` is a hawk drawn at random."""

    hawk: Mask
    other: Mask
    prey: Mask
    mean: Position
    energy: float


def s_shaped(position: Position, hawk: Mask, draws: np.ndarray) -> Mask:
    """The higher its position, the likelier a feature is kept."""
    return draws < expit(STEEPNESS * (position - 0.5))


def v_shaped(position: Position, hawk: Mask, draws: np.ndarray) -> Mask:
    """The farther a feature moves within the bounds, the likelier it flips."""
    return hawk ^ (draws < abs(np.tanh(position.clip(0, 1) - hawk)))


@dataclass
class TransferFlight:
    """Moves by the equations of Heidari et al., and lands on bits through a transfer function."""

    transfer: Transfer
    rng: np.random.Generator

    def move(self, tactic: Tactic, scene: Scene) -> Mask:
        hawk, other, prey = (mask.astype(float) for mask in scene[:3])
        first, second, third = self.rng.random(3)
        jump = moves.jump_strength(third)
        match tactic:
            case Tactic.PERCH_BY_HAWK:
                position = moves.perch_by_hawk(hawk, other, first, second)
            case Tactic.PERCH_BY_FAMILY:
                position = moves.perch_by_family(prey, scene.mean, first, second)
            case Tactic.SOFT_BESIEGE:
                position = moves.soft_besiege(hawk, prey, scene.energy, jump)
            case Tactic.HARD_BESIEGE:
                position = moves.hard_besiege(hawk, prey, scene.energy)
            case Tactic.SOFT_DIVE:
                position = moves.dive(hawk, prey, scene.energy, jump)
            case Tactic.HARD_DIVE:
                position = moves.dive(scene.mean, prey, scene.energy, jump)
        return self.transfer(position, scene.hawk, self.rng.random(len(hawk)))

    def swerve(self, aim: Mask) -> Mask:
        """The second try of a dive that missed."""
        sizes, draws = self.rng.random((2, len(aim)))
        return self.transfer(
            moves.levy_flight(aim, sizes, *self.rng.standard_normal((2, len(aim)))), aim, draws
        )


class CopyingFlight(TransferFlight):
    """Besieges by copying features from the prey to a hawk, as section 3.3.2 of the HHO-RNN paper does.

    That paper does not say how a hawk perches or swerves on bits, so those go through the transfer function.
    """

    def move(self, tactic: Tactic, scene: Scene) -> Mask:
        start = scene.other if tactic is Tactic.HARD_DIVE else scene.hawk
        differing = np.flatnonzero(start != scene.prey)
        match tactic:
            case Tactic.SOFT_BESIEGE:
                count = ceil(len(differing) * moves.jump_strength(self.rng.random()) / 2)
            case Tactic.HARD_BESIEGE:
                count = 1
            case Tactic.SOFT_DIVE | Tactic.HARD_DIVE:
                count = ceil(len(differing) * abs(scene.energy))
            case _:
                return super().move(tactic, scene)
        copied, moved = self.rng.permutation(differing)[:count], start.copy()
        moved[copied] = scene.prey[copied]
        return moved
