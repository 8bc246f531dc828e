"""The default detector as a scikit-learn estimator."""

from dataclasses import replace
from typing import Annotated, Any, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from pydantic import Field, InstanceOf
from scipy.special import softmax
from sklearn.utils.validation import check_is_fitted

from wardwatch.errors import InputError
from wardwatch.learning.base import Classifier, checked_labels
from wardwatch.learning.checked_settings import Count, Seed, check_settings, draw_seed, settings
from wardwatch.learning.context.plan import ContextPlan
from wardwatch.learning.context.transformer import Context, columns_of
from wardwatch.learning.detector.cascade import sigmoid
from wardwatch.learning.detector.choosing import choose_members
from wardwatch.learning.detector.contrast import wandering_columns
from wardwatch.learning.detector.design import Design
from wardwatch.learning.detector.feedback import update
from wardwatch.learning.detector.fitting import fit_cascade, fit_normal_only
from wardwatch.learning.detector.rows import Rows, capped, validation_places
from wardwatch.learning.detector.vital_signs import without_readings
from wardwatch.learning.order import RowOrder
from wardwatch.learning.preparation import Table, checked_frame
from wardwatch.learning.scoring import UNKNOWN, UNKNOWN_LABEL

FEWEST_NORMAL_ONLY_ROWS = 50
ROWS_PER_SECOND = 2500  # of a time budget; a larger table is sampled
NETWORKS, SECONDS_FOR_NETWORKS = ("dnn", "cnn-gru"), 120


@settings
class Detector(Classifier):
    """Finds known attacks with supervised trees, and unseen ones with trees that know only normal rows.

    false_alarm_rate : the share of held-out normal rows to flag. With None the threshold maximises F1.
    time_budget : seconds to train for. From 120, the networks dnn and cnn-gru are candidates too.
    order : says that rows have a time order. The columns that it names are no features, but those in `keep`.
    normal : the normal class, if its name does not tell.
    context, novelty, cascade : whether to use each part.
    networks : the methods to try as members, whatever the time budget.
    max_rows : a larger table is sampled, keeping small classes whole.
    memory : how many encoded training rows the model keeps for `partial_fit`.

    >>> rows, labels = [[0], [1]] * 30, ["normal", "dos"] * 30
    >>> Detector().fit(rows, labels).predict([[1], [0]]).tolist()
    ['dos', 'normal']
    """

    false_alarm_rate: Annotated[float, Field(gt=0, lt=1)] | None = None
    time_budget: Annotated[float, Field(gt=0)] | None = None
    order: InstanceOf[RowOrder] | None = None
    keep: tuple[str, ...] = ()
    normal: Any = None
    context: bool = True
    novelty: bool = True
    cascade: bool = True
    networks: tuple[str, ...] | str | None = None
    max_rows: Count = 500_000
    memory: Annotated[int, Field(ge=0)] = 20_000
    random_state: Seed = 0

    def _design(self) -> Design:
        check_settings(self)
        networks = (self.networks,) if isinstance(self.networks, str) else self.networks
        if networks is None:
            networks = NETWORKS if (self.time_budget or 0) >= SECONDS_FOR_NETWORKS else ()
        for name in networks:
            from wardwatch.learning.detector.networks import checked_network

            checked_network(name, 0)
        seed = draw_seed(self.random_state) // 2
        return Design(
            self.false_alarm_rate, self.novelty, self.cascade, networks, seed, self.time_budget or np.inf
        )

    def _in_order(self, frame: pl.DataFrame, labels: np.ndarray) -> tuple[pl.DataFrame, np.ndarray]:
        """The rows in time order, and their labels as positions in `labels_`."""
        codes = np.argsort(np.searchsorted(self.classes_, self.labels_))[
            np.searchsorted(self.classes_, labels)
        ]
        rows = self.order.sort(frame) if self.order else np.arange(len(codes))
        return frame[rows] if self.order else frame, codes[rows]

    def _rows(self, plan: ContextPlan, frame: pl.DataFrame, codes: np.ndarray, design: Design) -> Rows:
        most = min(self.max_rows, design.seconds * ROWS_PER_SECOND)
        used = np.flatnonzero(capped(codes, most, design.seed))
        places = validation_places(codes[used], self.order is not None, design.seed)
        return Rows(columns_of(plan, frame, used), codes[used], places)

    def _remember(self, rows: Rows, seed: int) -> None:
        self.memory_ = None
        if self.memory:
            kept = rows.where(capped(rows.codes, self.memory, seed))
            self.memory_ = without_readings(kept, self.cascade_.plan.names, seed)

    def fit(self, X: Table, y: ArrayLike) -> Self:
        design, frame = self._design(), checked_frame(self, X, reset=True)
        positions = self._learn_classes(frame, y)
        if len(self.classes_) == 1 and len(positions) < FEWEST_NORMAL_ONLY_ROWS:
            raise InputError(
                f"learning from one class needs {FEWEST_NORMAL_ONLY_ROWS} rows, not {len(positions)}"
            )
        # The cascade's class codes are positions in this, which has the normal class first.
        self.labels_ = self.classes_[
            np.argsort(np.arange(len(self.classes_)) != self.normal_index_, stable=True)
        ]
        frame, codes = self._in_order(frame, self.classes_[positions])
        context = Context(self.order, keep=self.keep, random_state=design.seed)
        if not (self.context and codes.any()):
            context.set_params(max_features=0)
        plan = context.fit(frame, codes > 0).plan_
        rows = self._rows(plan, frame, codes, design)
        self.wandering_: tuple[int, ...] = ()
        if self.order:
            normal = rows.first_columns(len(plan.encoding.names)).where(~rows.attack)
            self.wandering_ = wandering_columns(normal.columns, plan.categorical)
        design = replace(design, wandering=self.wandering_)
        if codes.any():
            plan, rows, selection = choose_members(
                plan, rows, design, lambda p: self._rows(p, frame, codes, design)
            )
            self.cascade_ = fit_cascade(plan, rows, design, selection.grow, selection.margins)
        else:
            self.cascade_ = fit_normal_only(plan, rows, design)
        self._remember(rows, design.seed)
        return self

    def partial_fit(self, X: Table, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Learn from newly labelled rows, which may hold new classes. `update_` tells what came of it."""
        if not hasattr(self, "cascade_"):
            return self.fit(X, y)
        frame = checked_frame(self, X, reset=False)
        labels, design = checked_labels(frame, y), replace(self._design(), wandering=self.wandering_)
        if self.memory_ is None:
            raise InputError("this model keeps no training rows (memory=0), so it cannot be updated")
        self.labels_ = np.concatenate([self.labels_, np.setdiff1d(labels, self.classes_)])
        self.classes_ = np.sort(self.labels_)
        self.normal_index_ = int(np.searchsorted(self.classes_, self.labels_[0]))
        plan = replace(self.cascade_.plan, encoding=self.cascade_.plan.encoding.extended(frame))
        new = self._rows(plan, *self._in_order(frame, labels), design)
        self.cascade_, self.update_ = update(self.cascade_, plan, self.memory_, new, design)
        if self.update_.adopted:
            self._remember(self.memory_.joined(new), design.seed)
        return self

    def _columns(self, X: Table) -> np.ndarray:
        check_is_fitted(self)
        return self.cascade_.plan.stream().columns(checked_frame(self, X, reset=False))

    def attack_score(self, X: Table) -> np.ndarray:
        """The calibrated probability that each row is an attack."""
        columns = self._columns(X)
        return sigmoid(self.cascade_.margins(columns))

    def detect(self, X: Table) -> np.ndarray:
        """Like `predict`, but a flagged row that is like no known class is "unknown", or -1 among numbers."""
        columns = self._columns(X)
        unknown = UNKNOWN if self.labels_.dtype.kind in "biuf" else UNKNOWN_LABEL
        return np.append(self.labels_, unknown)[self.cascade_.judge(columns).codes]

    def predict_proba(self, X: Table) -> np.ndarray:
        """Class probabilities. Where the threshold overrules the likeliest class, the two are levelled."""
        columns = self._columns(X)
        margins, naming = self.cascade_.margins(columns), self.cascade_.naming
        shares = np.zeros((len(margins), len(self.labels_)))
        shares[:, 0] = sigmoid(-margins) if naming else 1
        if naming:
            shares[:, naming.classes] = sigmoid(margins)[:, None] * softmax(naming.margins(columns), axis=0).T
            chosen = np.where(margins > self.cascade_.threshold, 1 + shares[:, 1:].argmax(axis=1), 0)
            rows, likeliest = np.arange(len(shares)), shares.argmax(axis=1)
            level = (shares[rows, chosen] + shares[rows, likeliest]) / 2
            shares[rows, likeliest] = level
            shares[rows, chosen] = np.where(chosen == likeliest, level, level * (1 + 1e-6))
        return (shares / shares.sum(axis=1, keepdims=True))[:, np.argsort(self.labels_)]

    def predict(self, X: Table) -> np.ndarray:
        """The likeliest attack class for flagged rows, else normal. With no attack class, as `detect`."""
        check_is_fitted(self)
        return super().predict(X) if self.cascade_.naming else self.detect(X)
