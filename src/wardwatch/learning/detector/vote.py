"""How the members' scores become one calibrated log-odds of attack."""

from dataclasses import dataclass, field
from functools import reduce
from typing import Protocol, Self

import numpy as np

from wardwatch.learning.detector.surprise import Surprise
from wardwatch.learning.forest import Forest

# No table can say how common unseen attacks are. They are taken to reach even odds on a row that only one
# normal row in ten thousand outdoes, and to have a surprise five times that of normal rows on average.
EVEN_ODDS_SURPRISE = float(np.log(10_000))
ODDS_PER_SURPRISE = 0.8


class Scorer(Protocol):
    @property
    def cost(self) -> int: ...

    def margins(self, columns: np.ndarray) -> np.ndarray: ...


@dataclass
class Member:
    name: str
    scorer: Scorer
    weight: float


def mixed(margins: list[np.ndarray], weights: list[float]) -> np.ndarray:
    """The log-odds of the weighted mean of probabilities, exact far into both tails."""
    if len(margins) == 1:
        return margins[0]
    attack, normal = (
        reduce(
            np.add,
            (w / (1 + np.exp(side * m.clip(-300, 300))) for m, w in zip(margins, weights, strict=True)),
        )
        for side in (-1, 1)
    )
    return np.log(attack / normal)


@dataclass
class KnownVote:
    """The supervised members, and the line that calibrates their vote."""

    members: list[Member]
    slope: float = 1.0
    intercept: float = 0.0
    corrections: list[Member] = field(default_factory=list)  # one for each update

    def margins(self, columns: np.ndarray) -> np.ndarray:
        margins = [member.scorer.margins(columns) for member in self.members]
        vote = self.slope * mixed(margins, [member.weight for member in self.members]) + self.intercept
        return reduce(np.add, (correction.scorer.margins(columns) for correction in self.corrections), vote)


@dataclass
class UnseenVote:
    """The odds of an attack that training lacked. Members vote with their surprise; the first knows only normal."""

    members: list[Member]
    surprises: list[Surprise]
    joint_surprise: Surprise
    fences: Forest

    @classmethod
    def measure(cls, members: list[Member], fences: Forest, normal_columns: np.ndarray) -> Self:
        surprises = [Surprise.learn(member.scorer.margins(normal_columns)) for member in members]
        return cls(members, surprises, Surprise.learn(_joint(members, surprises, normal_columns)), fences)

    def novelty(self, columns: np.ndarray) -> np.ndarray:
        return self.surprises[0](self.members[0].scorer.margins(columns)) + self.fences.margins(columns)

    def margins(self, columns: np.ndarray) -> np.ndarray:
        surprise = self.joint_surprise(_joint(self.members, self.surprises, columns))
        return ODDS_PER_SURPRISE * (surprise + self.fences.margins(columns) - EVEN_ODDS_SURPRISE)


def _joint(members: list[Member], surprises: list[Surprise], columns: np.ndarray) -> np.ndarray:
    votes = (
        m.weight * surprise(m.scorer.margins(columns)) for m, surprise in zip(members, surprises, strict=True)
    )
    return reduce(np.add, votes)


def pushes_of(members: list[Member], columns: np.ndarray) -> np.ndarray:
    """How hard each column pushed each row towards attack, in those members that are trees."""
    pushes = (
        member.weight * member.scorer.pushes(columns)
        for member in members
        if isinstance(member.scorer, Forest)
    )
    return reduce(np.add, pushes, np.zeros(columns.shape, np.float32))


@dataclass
class Vote:
    """Known and unseen attacks exclude each other, so their odds add."""

    known: KnownVote | None
    unseen: UnseenVote | None

    def margins(self, columns: np.ndarray) -> np.ndarray:
        return reduce(np.logaddexp, (vote.margins(columns) for vote in (self.known, self.unseen) if vote))

    def pushes(self, columns: np.ndarray) -> np.ndarray:
        """Each row's pushes in the known vote if that takes it for an attack, and else in the unseen vote."""
        pushes, unrecognised = np.zeros(columns.shape, np.float32), np.ones(columns.shape[1], bool)
        if self.known:
            pushes = pushes_of(self.known.members + self.known.corrections, columns)
            unrecognised = self.known.margins(columns) < 0
        if self.unseen:
            unrecognised |= ~pushes.any(axis=0)
            others = columns.compress(unrecognised, axis=1)
            pushes[:, unrecognised] = pushes_of(self.unseen.members, others) + self.unseen.fences.pushes(
                others
            )
        return pushes
