"""Trains and scores a network that reads each conversation's consecutive rows, in batch or in a stream."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from wardwatch.errors import InputError
from wardwatch.learning.dataset import Dataset
from wardwatch.learning.encoding import as_text
from wardwatch.learning.scoring import Scored, logit, threshold_for_rate, warn_if_unmeasurable
from wardwatch.learning.splits import time_split
from wardwatch.readers.names import require_columns

# A stream remembers this many rows; beyond that, the conversations that have been quiet longest start afresh.
MOST_REMEMBERED = 200_000


def _conversations(frame: pl.DataFrame, columns: tuple[str, ...]) -> pl.Series:
    keys = [pl.lit(as_text(frame[name]).fill_null("")) for name in require_columns(columns, frame.columns)]
    return pl.select(pl.concat_str(pl.repeat("", frame.height), *keys, separator="\0")).to_series()


@dataclass
class WindowScoring:
    """Scores with a sequence classifier that was fitted on class codes, of which 0 is normal."""

    estimator: Any
    threshold: float
    typical: dict[str, float | str | None]  # each feature's usual value in normal rows
    conversation: tuple[str, ...]

    @classmethod
    def fit(cls, estimator: Any, dataset: Dataset, typical: dict[str, Any], rate: float | None) -> Self:
        """With a false-alarm `rate`, the last rows are kept from training to set the threshold."""
        if dataset.order is None:
            raise InputError("a window needs rows in time order; name the column that gives it with --time")
        scoring = cls(estimator, 0.5, typical, dataset.order.conversation)
        rows = len(dataset.codes) if rate is None else len(time_split(len(dataset.codes)).train)
        frame, codes = dataset.frame[:rows], dataset.codes[:rows]
        estimator.fit(frame.select(dataset.features), codes, _conversations(frame, scoring.conversation))
        if rate is not None:
            normal_scores = scoring.stream().score(dataset.frame).scores[rows:][dataset.codes[rows:] == 0]
            if not len(normal_scores) or not (codes == 0).any():
                raise InputError(
                    "a false-alarm rate needs normal rows in the last fifth of the table and before"
                )
            warn_if_unmeasurable(rate, len(normal_scores))
            scoring.threshold = threshold_for_rate(normal_scores, rate)
        return scoring

    def stream(self) -> "WindowScorer":
        return WindowScorer(self)


class WindowScorer:
    """Keeps each conversation's last rows, so that answers do not depend on where a batch ends."""

    def __init__(self, scoring: WindowScoring) -> None:
        self.scoring = scoring
        self._rows, self._keys = np.empty((0, 0), np.float32), pl.Series(dtype=pl.String)

    def _probabilities(self, matrix: np.ndarray, keys: pl.Series) -> np.ndarray:
        estimator = self.scoring.estimator
        return estimator.class_probabilities(matrix, keys.rank("dense").to_numpy())[len(self._keys) :]

    def _after_memory(self, features: pl.DataFrame) -> np.ndarray:
        matrix = self.scoring.estimator.preparation_.transform(features)
        return np.vstack([self._rows, matrix]) if len(self._keys) else matrix

    def score(self, frame: pl.DataFrame, explain: bool = False) -> Scored:
        scoring, features = self.scoring, frame[list(self.scoring.typical)]
        keys = pl.concat([self._keys, _conversations(frame, scoring.conversation)])
        matrix = self._after_memory(features)
        attacks = self._probabilities(matrix, keys)[:, 1:]
        scores = attacks.sum(axis=1).clip(0, 1)
        flagged, causes = scores > scoring.threshold, None
        if explain and flagged.any():
            # A feature's push is the fall in log-odds when it has its usual value throughout the batch.
            calmed = (
                features.with_columns(pl.lit(value).alias(name)) for name, value in scoring.typical.items()
            )
            after = [1 - self._probabilities(self._after_memory(rows), keys)[flagged, 0] for rows in calmed]
            causes = logit(scores[flagged])[:, None] - logit(np.column_stack(after))

        numbered = pl.DataFrame({"key": keys}).with_row_index()
        latest = numbered.group_by("key").tail(scoring.estimator.window - 1)["index"].sort()
        kept = latest.tail(MOST_REMEMBERED).to_numpy()
        self._rows, self._keys = matrix[kept], keys.gather(kept)
        return Scored(
            scores, np.where(flagged, scoring.estimator.classes_[1 + attacks.argmax(axis=1)], 0), causes
        )
