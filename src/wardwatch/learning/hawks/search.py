"""Searches for the fittest subset of features within a budget of evaluations. Lower fitness is better."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from joblib import Parallel, delayed

from wardwatch.learning.hawks.flights import Mask, Scene, TransferFlight
from wardwatch.learning.hawks.moves import Tactic, choose_tactic, escape_energy
from wardwatch.learning.parallel import spread


class Fitness:
    """Measures each subset once, several at a time, until the budget is spent, and remembers the best."""

    def __init__(self, measure: Callable[[Mask], float], budget: int, n_jobs: int | None = None) -> None:
        self.measure, self.budget, self.n_jobs = measure, budget, n_jobs
        self.known: dict[bytes, float] = {}

    def __call__(self, masks: Sequence[Mask] | np.ndarray) -> np.ndarray:
        """Each subset's fitness; infinite for an empty one, and for a new one beyond the budget."""
        new = {mask.tobytes(): mask for mask in masks if mask.any() and mask.tobytes() not in self.known}
        keys = list(new)[: self.budget - len(self.known)]
        measured = spread(self.measure, [new[key] for key in keys], self._in_threads)
        self.known.update(zip(keys, measured, strict=True))
        return np.array([self.known.get(mask.tobytes(), np.inf) for mask in masks])

    def _in_threads(self, measure: Callable[[Mask], float], masks: Iterable[Mask]) -> list[float]:
        return Parallel(self.n_jobs, prefer="threads")(map(delayed(measure), masks))

    @property
    def spent(self) -> float:
        return len(self.known) / self.budget

    @property
    def best(self) -> Mask:
        return np.frombuffer(min(self.known, key=self.known.__getitem__), bool).copy()


def _scattered(count: int, features: int, rng: np.random.Generator) -> np.ndarray:
    """Random subsets of every size. The first is the whole set, so a search never ends worse than it."""
    masks = rng.random((count, features)) < rng.uniform(0.2, 0.9, (count, 1))
    masks[0] = True
    return masks


def search_at_random(fitness: Fitness, features: int, rng: np.random.Generator) -> None:
    fitness(_scattered(2 * fitness.budget, features, rng))  # twice as many, since some may repeat


def hunt(fitness: Fitness, features: int, hawk_count: int, flight: TransferFlight) -> None:
    """Harris hawks optimisation. The clock t/T is the share of the budget spent, so that it is spent exactly.

    All hawks move at once, which lets their subsets be measured in parallel with the same result.
    """
    rng = flight.rng
    hawks = _scattered(hawk_count, features, rng)
    # With few features the hawks may run out of new subsets, so the rounds count too.
    for round_number in range(fitness.budget):
        current = fitness(hawks)
        if (progress := max(fitness.spent, round_number / fitness.budget)) >= 1:
            break
        energies = [escape_energy(initial, progress) for initial in rng.uniform(-1, 1, hawk_count)]
        tactics = [choose_tactic(energy, rng.random()) for energy in energies]
        prey, mean = fitness.best, hawks.mean(axis=0)
        scenes = (
            Scene(hawk, rng.choice(hawks), prey, mean, e) for hawk, e in zip(hawks, energies, strict=True)
        )
        moved = np.array([flight.move(tactic, scene) for tactic, scene in zip(tactics, scenes, strict=True)])
        diving = np.array([tactic in (Tactic.SOFT_DIVE, Tactic.HARD_DIVE) for tactic in tactics])
        hawks = land(hawks, current, moved, diving, fitness, flight.swerve)


def land(
    hawks: np.ndarray,
    current: np.ndarray,
    moved: np.ndarray,
    diving: np.ndarray,
    fitness: Callable[[np.ndarray], np.ndarray],
    swerve: Callable[[Mask], Mask],
) -> np.ndarray:
    """Where the hawks end up. A diving one takes Y if fitter, else Z if fitter, else stays."""
    landed = moved.copy()
    missed = np.flatnonzero(diving & (fitness(moved) >= current))
    for index in missed:
        landed[index] = swerve(moved[index])
    staying = missed[fitness(landed[missed]) >= current[missed]]
    landed[staying] = hawks[staying]
    return landed
