"""What a model asks of whatever scores its rows, and that service for any scikit-learn classifier."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
import polars as pl

log = logging.getLogger(__name__)

UNKNOWN = -1  # the code of a row that is far from normal and like no known class
UNKNOWN_LABEL = "unknown"
TIME_BETWEEN_ROWS = "the time between rows"
_rate_is_promised = ContextVar("rate_is_promised", default=True)


class Scored(NamedTuple):
    scores: np.ndarray  # from 0 to 1; higher is more likely an attack
    codes: np.ndarray  # 0 for a row that is not flagged, else its attack class or UNKNOWN
    # For each flagged row, how hard each feature pushed it. A model with context adds the same for each
    # feature's recent values, and last for the time between rows.
    causes: np.ndarray | None = None


class Scorer(Protocol):
    def score(self, frame: pl.DataFrame, explain: bool = False) -> Scored: ...


class Scoring(Protocol):
    threshold: float

    def stream(self) -> Scorer:
        """A scorer that has seen no rows yet."""


def threshold_for_rate(normal_scores: np.ndarray, false_alarm_rate: float) -> float:
    """The lowest threshold that a new normal row is expected to exceed no more often than this."""
    ranked = np.sort(normal_scores)[::-1]
    return float(ranked[max(int(false_alarm_rate * (len(ranked) + 1)) - 1, 0)])


@contextmanager
def approximate_rate() -> Iterator[None]:
    """For training at a rate that no user chose, by a caller that measures the outcome itself."""
    token = _rate_is_promised.set(False)
    try:
        yield
    finally:
        _rate_is_promised.reset(token)


def warn_if_unmeasurable(false_alarm_rate: float, normal_rows: int) -> None:
    if _rate_is_promised.get() and false_alarm_rate * (normal_rows + 1) < 1:
        log.warning(
            "a false-alarm rate of %g cannot be measured on %d held-out normal rows; the smallest that can is %.2g",
            false_alarm_rate,
            normal_rows,
            1 / (normal_rows + 1),
        )


def logit(probabilities: np.ndarray) -> np.ndarray:
    clipped = np.clip(probabilities, 1e-12, 1 - 1e-12)
    return np.log(clipped / (1 - clipped))


@dataclass
class ClassifierScoring:
    """Scores with a classifier that was fitted on class codes, of which 0 is normal."""

    estimator: Any
    threshold: float
    typical: dict[str, float | str | None]  # each feature's usual value in normal rows

    def stream(self) -> Self:
        return self

    def probabilities(self, frame: pl.DataFrame) -> np.ndarray:
        if hasattr(self.estimator, "predict_proba"):
            return np.asarray(self.estimator.predict_proba(frame), dtype=np.float64)
        return np.asarray(self.estimator.predict(frame)[:, None] == self.estimator.classes_, dtype=np.float64)

    def score(self, frame: pl.DataFrame, explain: bool = False) -> Scored:
        features = frame[list(self.typical)]
        probabilities = self.probabilities(features)
        scores = probabilities[:, 1:].sum(axis=1).clip(0, 1)
        flagged = scores > self.threshold
        codes = np.where(flagged, 1 + probabilities[:, 1:].argmax(axis=1), 0)
        if not (explain and flagged.any()):
            return Scored(scores, codes)
        # A feature's push is the fall in log-odds when it is given its usual value.
        rows = features.filter(flagged)
        calmed = (rows.with_columns(pl.lit(value).alias(name)) for name, value in self.typical.items())
        after = np.column_stack([self.probabilities(changed)[:, 1:].sum(axis=1) for changed in calmed])
        return Scored(scores, codes, logit(scores[flagged])[:, None] - logit(after))
