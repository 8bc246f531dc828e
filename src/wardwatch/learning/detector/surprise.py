"""One scale for all members: how rarely a normal row scores so high."""

from dataclasses import dataclass
from typing import Self

import numpy as np

KNOTS = 200
TAIL_SHARE = 0.05
# Past the highest normal score, surprise grows as it did near the top, within these bounds.
SLOPES = (0.3, 1.5)
FAR = 1e3


@dataclass
class Surprise:
    """Maps a score to -ln(the share of held-out normal rows that score at least as high)."""

    scores: np.ndarray
    surprises: np.ndarray

    @classmethod
    def learn(cls, normal_scores: np.ndarray) -> Self:
        ranked = np.sort(normal_scores)
        places = np.unique(np.geomspace(1, len(ranked), KNOTS).round().astype(int))
        scores = np.unique(ranked[-places])
        surprises = -np.log((len(ranked) - np.searchsorted(ranked, scores)) / (len(ranked) + 1))
        tail = ranked[int(len(ranked) * (1 - TAIL_SHARE)) :]
        slope = np.clip(1 / max((tail - tail[0]).mean(), 1e-9), *SLOPES)
        return cls(np.r_[scores, scores[-1] + FAR], np.r_[surprises, surprises[-1] + slope * FAR])

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return np.interp(scores, self.scores, self.surprises)
