"""The papers' networks as candidate members. Those that read sequences are given windows of earlier rows."""

import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from wardwatch.errors import InputError
from wardwatch.learning.context.memory import Kind
from wardwatch.learning.context.plan import ContextPlan, Feature
from wardwatch.learning.methods import make_estimator
from wardwatch.learning.networks.classifier import Examples, NetworkClassifier
from wardwatch.learning.networks.estimator import Reader, padded
from wardwatch.learning.networks.sequence import SequenceClassifier
from wardwatch.learning.preparation import SCALED_LIMIT
from wardwatch.learning.sampling import hold_out, subsample
from wardwatch.learning.scoring import logit

WINDOW, MOST_SIGNALS = 16, 12
MOST_ROWS = 40_000
# A network cannot be stopped halfway, so none starts with less time left than this.
SECONDS_NEEDED = 30


def checked_network(name: str, seed: int) -> NetworkClassifier:
    network = make_estimator(name, seed)
    if not isinstance(network, NetworkClassifier):
        raise InputError(f"'{name}' is not a single network, such as dnn, gru or cnn-gru")
    return network


def with_windows(plan: ContextPlan) -> ContextPlan:
    """The plan, followed by the last rows of the signals that it uses most, oldest first."""
    used = [feature[:3] for feature in plan.features]
    signals = sorted(dict.fromkeys(used), key=used.count, reverse=True)[:MOST_SIGNALS]
    steps = [
        Feature(*signal, int(Kind.EARLIER), back) for back in reversed(range(WINDOW)) for signal in signals
    ]
    return replace(plan, features=plan.features + steps)


@dataclass
class RowNetwork:
    """Reads a row's first `width` columns."""

    network: Any
    width: int
    categorical: list[int]

    @property
    def cost(self) -> int:
        return int(self.network.cost_)

    def _frame(self, columns: np.ndarray) -> pl.DataFrame:
        frame = pl.DataFrame({str(index): column for index, column in enumerate(columns[: self.width])})
        return frame.cast({str(index): pl.String for index in self.categorical})

    def fit(self, columns: np.ndarray, attack: np.ndarray) -> None:
        self.network.fit(self._frame(columns), attack)

    def margins(self, columns: np.ndarray) -> np.ndarray:
        return logit(self.network.attack_score(self._frame(columns)))


@dataclass
class WindowNetwork:
    """Reads the windows that start at column `start`."""

    network: Any
    start: int
    scales: np.ndarray

    @property
    def cost(self) -> int:
        return int(self.network.cost_)

    def _windows(self, columns: np.ndarray) -> np.ndarray:
        return columns[self.start :].T.reshape(columns.shape[1], WINDOW, -1)

    def _reader(self, columns: np.ndarray) -> Reader:
        steps = (self._windows(columns) / self.scales).clip(-SCALED_LIMIT, SCALED_LIMIT)
        wide = padded(steps.reshape(-1, len(self.scales))).reshape(len(steps), WINDOW, -1)
        return lambda rows: wide[rows]

    def fit(self, columns: np.ndarray, attack: np.ndarray) -> None:
        self.scales = np.abs(self._windows(columns)[:, -1]).mean(axis=0).clip(0.05)
        codes = attack.astype(int)
        examples = Examples(columns.T, codes, np.ones(len(codes), np.float32))
        split = hold_out(codes, self.network.random_state)
        self.network.set_params(window=WINDOW)._fit_reader(self._reader(columns), examples, split)

    def margins(self, columns: np.ndarray) -> np.ndarray:
        return logit(self.network._softmax(self._reader(columns), columns.shape[1])[:, 1])


def train_network(
    name: str, plan: ContextPlan, columns: np.ndarray, attack: np.ndarray, seed: int, deadline: float
) -> RowNetwork | WindowNetwork | None:
    """A trained member, or None if time is short. `columns` are those of `with_windows(plan)`."""
    if time.monotonic() + SECONDS_NEEDED > deadline:
        return None
    network, width = checked_network(name, seed), len(plan.names)
    member: RowNetwork | WindowNetwork = RowNetwork(network, width, plan.categorical)
    if plan.features and isinstance(network, SequenceClassifier):
        member = WindowNetwork(network, width, np.ones(0))
    rows = subsample(attack, MOST_ROWS, seed)
    member.fit(columns.take(rows, axis=1), attack[rows])
    return member
