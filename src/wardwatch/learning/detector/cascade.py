"""The fitted default detector. Scoring it needs neither scikit-learn nor LightGBM."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from wardwatch.learning.context.plan import GAP, ContextPlan
from wardwatch.learning.detector.vote import Vote
from wardwatch.learning.forest import Forest
from wardwatch.learning.parallel import each
from wardwatch.learning.scoring import UNKNOWN, Scored

# Not a power of two, at which all columns would compete for the same cache lines.
CHUNK_ROWS = 10_000
# A row is far from normal if fewer than one normal row in fifty is as novel.
FAR_SURPRISE = float(np.log(50))


def sigmoid(margins: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-margins.clip(-300, 300)))


@dataclass
class Screen:
    """The cheap first stage. It settles a row as normal only if its normal-only trees agree."""

    known: Forest
    novelty: Forest | None
    normal_below: float
    novelty_below: float
    attack_above: float
    cheap_margins: np.ndarray  # with `full_margins`, the curve that gives a settled row its score
    full_margins: np.ndarray

    def settle(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Margins for the rows, and the row numbers for which these are not good enough."""
        cheap = self.known.margins(columns)
        normal = cheap < self.normal_below
        if self.novelty:
            normal &= self.novelty.margins(columns) < self.novelty_below
        doubtful = np.flatnonzero(~normal & (cheap <= self.attack_above))
        return np.interp(cheap, self.cheap_margins, self.full_margins), doubtful


@dataclass
class Naming:
    """Tells which attack class a flagged row is, and whether it is like any of them."""

    classes: np.ndarray  # the class code of each output
    forest: Forest | None
    offsets: np.ndarray
    strangeness: Forest
    strange_above: float

    def margins(self, columns: np.ndarray) -> np.ndarray:
        """One row of softmax inputs for each class."""
        margins = self.forest.all_margins(columns) if self.forest else np.zeros((1, columns.shape[1]))
        if len(margins) < len(self.classes):
            margins = np.concatenate([np.zeros_like(margins), margins])
        return margins + self.offsets[:, None]


@dataclass
class Cascade:
    plan: ContextPlan
    vote: Vote
    threshold: float  # in log-odds
    screen: Screen | None
    naming: Naming | None

    def stream(self) -> "CascadeStream":
        return CascadeStream(self)

    def margins(self, columns: np.ndarray) -> np.ndarray:
        """Each row's log-odds of being an attack."""
        if self.screen is None:
            return self.vote.margins(columns)
        margins, doubtful = self.screen.settle(columns)
        if len(doubtful):
            margins[doubtful] = self.vote.margins(columns.take(doubtful, axis=1))
        return margins

    def _name(self, flagged: np.ndarray) -> np.ndarray:
        if self.naming is None:
            return np.full(flagged.shape[1], UNKNOWN)
        codes = self.naming.classes[self.naming.margins(flagged).argmax(axis=0)]
        strange = np.flatnonzero(self.naming.strangeness.margins(flagged) > self.naming.strange_above)
        if (unseen := self.vote.unseen) and len(strange):
            far = unseen.novelty(flagged.take(strange, axis=1)) > FAR_SURPRISE
            codes[strange[far]] = UNKNOWN
        return codes

    def _causes(self, flagged: np.ndarray) -> np.ndarray:
        pushes, width = self.vote.pushes(flagged), len(self.plan.encoding.names)
        causes = np.zeros((2 * width + 1, flagged.shape[1]), np.float32)
        causes[:width] = pushes[:width]
        for feature, push in zip(self.plan.features, pushes[width:], strict=True):
            causes[-1 if feature.column == GAP else width + feature.column] += push
        return causes.T

    def judge(self, columns: np.ndarray, explain: bool = False) -> Scored:
        margins = self.margins(columns)
        rows, codes = np.flatnonzero(margins > self.threshold), np.zeros(len(margins), np.int64)
        flagged = columns.take(rows, axis=1)
        if len(rows):
            codes[rows] = self._name(flagged)
        return Scored(sigmoid(margins), codes, self._causes(flagged) if explain else None)


class CascadeStream:
    def __init__(self, cascade: Cascade) -> None:
        self._cascade, self.context = cascade, cascade.plan.stream()

    def score(self, frame: pl.DataFrame, explain: bool = False) -> Scored:
        if frame.height <= CHUNK_ROWS:
            return self._cascade.judge(self.context.columns(frame), explain)
        chunks = frame.iter_slices(CHUNK_ROWS)
        if self._cascade.plan.features:  # context must see the rows in order
            parts = each(
                lambda columns: self._cascade.judge(columns, explain), map(self.context.columns, chunks)
            )
        else:
            parts = each(lambda chunk: self.score(chunk, explain), chunks)
        scores, codes, causes = zip(*parts, strict=True)
        return Scored(
            np.concatenate(scores), np.concatenate(codes), np.concatenate(causes) if explain else None
        )
