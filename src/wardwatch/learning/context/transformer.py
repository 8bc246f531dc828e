"""Context as a scikit-learn transformer."""

from dataclasses import replace
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from wardwatch.learning.context.memory import Kind
from wardwatch.learning.context.plan import GAP, NUMBER, ContextPlan, ContextStream, Feature
from wardwatch.learning.encoding import Encoding
from wardwatch.learning.growing import Grower
from wardwatch.learning.order import RowOrder
from wardwatch.learning.preparation import Table, checked_frame
from wardwatch.learning.sampling import subsample

SPANS = (3, 6, 12, 20, 32)
MAX_NUMBERS, MAX_CATEGORIES, CATEGORIES_A_COLUMN = 24, 24, 6
MAX_RANKING_ROWS = 30_000
CHUNK_ROWS = 20_000
RANKING = {"learning_rate": 0.2, "num_leaves": 15, "feature_fraction": 0.3, "lambda_l2": 1.0, "max_bin": 63}
RANKING_ROUNDS = 60
# Whole numbers this small count rows; they do not tell the time between them.
LARGEST_COUNTER = 1e8


def columns_of(plan: ContextPlan, frame: pl.DataFrame, rows: np.ndarray) -> np.ndarray:
    """The columns of some rows, in ascending order, each with the context of all the rows before it."""
    stream, parts = plan.stream(), []
    for start in range(0, frame.height, CHUNK_ROWS):
        wanted = rows[np.searchsorted(rows, start) : np.searchsorted(rows, start + CHUNK_ROWS)]
        parts.append(stream.columns(frame.slice(start, CHUNK_ROWS)).take(wanted - start, axis=1))
    return np.concatenate(parts, axis=1)


class Context(TransformerMixin, BaseEstimator):
    """Encodes rows, and adds what the earlier rows of their conversation and device looked like.

    A numeric column gives its step from the row before, and its lowest and highest over the last 1 to
    32 rows less its usual level. A category gives its share of the last rows, and the time between rows gives
    its mean. Given labels, only the `max_features` that trees find most useful are kept. No feature reads a
    later row or a label. Rows must be in time order; with `order=None` they are independent.

    The columns that `order` names are not encoded, except those in `keep`.

    >>> rows = pl.DataFrame({"flag": ["a", "b", "b"]})
    >>> context = Context(RowOrder()).fit(rows)
    >>> share = list(context.get_feature_names_out()).index("flag=a (mean 3, conversation)")
    >>> context.transform(rows)[:, share].round(2).tolist() == [1, 0.5, np.float32(0.33)]
    True
    """

    def __init__(
        self,
        order: RowOrder | None = None,
        *,
        keep: tuple[str, ...] = (),
        max_features: int = 48,
        random_state: int = 0,
    ) -> None:
        self.order = order
        self.keep = keep
        self.max_features = max_features
        self.random_state = random_state

    def fit(self, X: Table, y: ArrayLike | None = None) -> Self:
        frame, order = checked_frame(self, X, reset=True), self.order or RowOrder()
        hidden = {order.time, *order.group_columns} - set(self.keep)
        plain = ContextPlan(
            Encoding.learn(frame[[name for name in frame.columns if name not in hidden]]), order, []
        )
        self.plan_ = plain
        if self.order is None or not self.max_features:
            return self
        codes = None if y is None else np.unique(np.asarray(y), return_inverse=True)[1]
        if codes is None or not codes.any():
            self.plan_ = replace(plain, features=self._candidates(frame, np.arange(len(plain.names))))
            return self
        rows = subsample(codes, MAX_RANKING_ROWS, self.random_state)

        def ranked(plan: ContextPlan) -> np.ndarray:
            grower = Grower(plan.categorical, self.random_state)
            gains = grower.gains(columns_of(plan, frame, rows), codes[rows], RANKING, RANKING_ROUNDS)
            # A row's own columns stay in the ranking even at no gain: their history may yet tell something.
            return np.argsort(-gains, stable=True)[: len(gains) if plan is plain else np.count_nonzero(gains)]

        candidates = self._candidates(frame, ranked(plain))
        best = ranked(replace(plain, features=candidates)) - len(plain.names)
        self.plan_ = replace(
            plain, features=[candidates[i] for i in np.sort(best[best >= 0][: self.max_features])]
        )
        return self

    def _candidates(self, frame: pl.DataFrame, ranked: np.ndarray) -> list[Feature]:
        encoding, order = self.plan_.encoding, self.plan_.order
        varying = [column for column in ranked.tolist() if frame[encoding.names[column]].n_unique() > 1]
        counts = {column: len(encoding.categories.get(encoding.names[column], ())) for column in varying}
        numbers = [column for column in varying if not counts[column]][:MAX_NUMBERS]
        shares = [(c, category) for c in varying for category in range(min(counts[c], CATEGORIES_A_COLUMN))]
        shares = shares[:MAX_CATEGORIES]
        times = order.times(frame)
        if times is not None and not (times.max() < LARGEST_COUNTER and (times == times.round()).all()):
            shares.append((GAP, NUMBER))
        shapes = [
            (Kind.STEP, 1),
            (Kind.LOWEST, 1),
            *((k, s) for k in (Kind.LOWEST, Kind.HIGHEST) for s in SPANS),
        ]
        features = []
        for by_device in (False, True)[: 2 if order.device and order.device != order.conversation else 1]:
            features += [
                Feature(by_device, c, NUMBER, int(kind), span) for c in numbers for kind, span in shapes
            ]
            features += [
                Feature(by_device, *signal, int(Kind.MEAN), span) for signal in shares for span in SPANS
            ]
        return features

    def stream(self) -> ContextStream:
        """For successive batches: its `columns(frame)` is the transpose of `transform` on all of them."""
        check_is_fitted(self)
        return self.plan_.stream()

    def transform(self, X: Table) -> np.ndarray:
        return self.stream().columns(checked_frame(self, X, reset=False)).T

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        check_is_fitted(self)
        return np.array(self.plan_.names, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
