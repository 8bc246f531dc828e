"""Grows forests with LightGBM: one thread each, so that several grow at once and each is repeatable."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import lightgbm
import numpy as np

from wardwatch.learning.boosted_trees import objective, repeatable
from wardwatch.learning.forest import Forest
from wardwatch.learning.parallel import Item, Result, each, spread

PATIENCE = 25
FEWEST_ROUNDS = 10


@dataclass(frozen=True)
class Grower:
    """`columns` are (features, rows) as a context stream gives them, and `codes` are classes from 0."""

    categorical: list[int]
    seed: int
    deadline: float = np.inf  # on the monotonic clock; growth stops there
    wandering: tuple[int, ...] = ()  # columns that drift slowly, as a temperature does

    def side_by_side(self, job: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """A deadline is on this machine's clock, so it keeps the jobs off a cluster."""
        return each(job, items) if np.isfinite(self.deadline) else spread(job, items, each)

    def _stop_when_late(self, progress: Any) -> None:
        if progress.iteration >= FEWEST_ROUNDS and time.monotonic() > self.deadline:
            raise lightgbm.EarlyStopException(progress.iteration, progress.evaluation_result_list)

    def booster(
        self,
        columns: np.ndarray,
        codes: np.ndarray,
        settings: Mapping[str, Any],
        rounds: int,
        *,
        weights: np.ndarray | None = None,
        validating: np.ndarray | None = None,
        start: np.ndarray | None = None,
    ) -> lightgbm.Booster:
        """Rows that `validating` marks are not trained on; growth stops when they cease to gain.

        `start` gives margins for the trees to add to.
        """
        all_settings = {
            **objective(max(int(codes.max()) + 1, 2)),
            **repeatable(self.seed, 1),
            "use_missing": False,
            "feature_pre_filter": False,
            "min_data_in_bin": 1,
            "min_child_samples": int(np.clip(len(codes) // 50, 1, 10)),
            "min_data_per_group": int(np.clip(len(codes) // 200, 1, 50)),
            "cat_smooth": float(np.clip(len(codes) / 200, 1, 10)),
            **settings,
        }

        def part(rows: np.ndarray, reference: lightgbm.Dataset | None = None) -> lightgbm.Dataset:
            return lightgbm.Dataset(
                columns.compress(rows, axis=1).T,
                codes[rows],
                weight=None if weights is None else weights[rows],
                init_score=None if start is None else start[rows],
                reference=reference,
                categorical_feature=self.categorical,
            )

        if validating is None or validating.all() or not validating.any():
            rows = part(np.ones(len(codes), bool))
            return lightgbm.train(all_settings, rows, rounds, callbacks=[self._stop_when_late])
        rows, patience = part(~validating), lightgbm.early_stopping(PATIENCE, verbose=False, min_delta=1e-5)
        callbacks: list[Any] = [patience, self._stop_when_late]
        return lightgbm.train(all_settings, rows, rounds, [part(validating, rows)], callbacks=callbacks)

    def forest(
        self, columns: np.ndarray, codes: np.ndarray, settings: Mapping[str, Any], rounds: int, **rows: Any
    ) -> Forest:
        return Forest.from_booster(self.booster(columns, codes, settings, rounds, **rows))

    def gains(
        self, columns: np.ndarray, codes: np.ndarray, settings: Mapping[str, Any], rounds: int
    ) -> np.ndarray:
        """How much each column lowers the loss."""
        return np.asarray(self.booster(columns, codes, settings, rounds).feature_importance("gain"))
