"""Trains a model on a dataset, by any method."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from wardwatch.errors import InputError
from wardwatch.learning.dataset import Dataset, flow_schema
from wardwatch.learning.methods import DEFAULT_METHOD, make_estimator
from wardwatch.learning.model import Card, Model
from wardwatch.learning.profile import Profile
from wardwatch.learning.scoring import ClassifierScoring, Scoring, threshold_for_rate, warn_if_unmeasurable
from wardwatch.learning.splits import TEST_SHARE, stratified_places

# Estimators are fitted on class codes and chosen columns, so these settings are not the user's to give.
OWN_OPTIONS = {"normal": "--normal", "keep": "--keep", "order": "--time and --group"}


@dataclass(frozen=True)
class Recipe:
    method: str = DEFAULT_METHOD
    seed: int = 0
    settings: Mapping[str, object] = field(default_factory=dict)
    false_alarm_rate: float | None = None
    time_budget: float | None = None

    def estimator(self) -> Any:
        rate, estimator = self.false_alarm_rate, make_estimator(self.method, self.seed, self.settings)
        for name in OWN_OPTIONS.keys() & self.settings.keys():
            raise InputError(f"'{name}' comes from the table; change it with {OWN_OPTIONS[name]}")
        if rate is not None and not 0 < rate < 1:
            raise InputError(f"the false-alarm rate is a share between 0 and 1, not {rate:g}")
        if self.time_budget is not None and not (self.time_budget > 0 and hasattr(estimator, "time_budget")):
            raise InputError("a time budget is a number of seconds above 0, and only for the default method")
        wishes = {"false_alarm_rate": rate, "time_budget": self.time_budget}
        return estimator.set_params(
            **{n: v for n, v in wishes.items() if v is not None and hasattr(estimator, n)}
        )


def _fit_detector(detector: Any, dataset: Dataset) -> Scoring:
    order = dataset.order
    ordering = [name for name in (order.time, *order.group_columns) if name] if order else []
    detector.set_params(order=order, keep=tuple(name for name in ordering if name in dataset.features))
    return detector.fit(
        dataset.frame[list(dict.fromkeys(dataset.features + ordering))], dataset.codes
    ).cascade_


def _fit_classifier(estimator: Any, dataset: Dataset, recipe: Recipe, profile: Profile) -> Scoring:
    features: pl.DataFrame = dataset.frame[dataset.features]
    scoring, rate = ClassifierScoring(estimator, 0.5, profile.typical), recipe.false_alarm_rate
    if rate is None:
        estimator.fit(features, dataset.codes)
        return scoring
    held_out = (dataset.codes == 0) & (stratified_places(dataset.codes, recipe.seed) < TEST_SHARE)
    if not held_out.any():
        raise InputError("there are too few normal rows to measure a false-alarm rate on")
    warn_if_unmeasurable(rate, int(held_out.sum()))
    estimator.fit(features.filter(~held_out), dataset.codes[~held_out])
    scoring.threshold = threshold_for_rate(scoring.score(features.filter(held_out)).scores, rate)
    return scoring


def train(dataset: Dataset, recipe: Recipe | None = None) -> Model:
    recipe = recipe or Recipe()
    estimator, method = recipe.estimator(), recipe.method.lower()
    class_rows = np.bincount(dataset.codes).tolist()
    if not class_rows[0]:
        raise InputError(f"no training row is of the normal class, '{dataset.classes[0]}'")
    if len(class_rows) < 2 and method != DEFAULT_METHOD:
        raise InputError(
            f"every row is of one class, '{dataset.classes[0]}', and {method} needs attacks too; the default "
            "method learns from normal rows alone"
        )
    card = Card(
        method,
        dataset.classes,
        class_rows,
        dataset.labelling,
        dataset.left_out,
        Profile.learn(dataset.frame[dataset.features], dataset.codes == 0),
        table=dataset.table,
        flow_schema=flow_schema(dataset.frame),
        false_alarm_rate=recipe.false_alarm_rate,
    )
    if method == DEFAULT_METHOD:
        scoring = _fit_detector(estimator, dataset)
        card.order = dataset.order if estimator.cascade_.plan.features else None
    elif getattr(estimator, "window", 1) > 1:
        from wardwatch.learning.networks.window_scoring import WindowScoring

        scoring = WindowScoring.fit(estimator, dataset, card.profile.typical, recipe.false_alarm_rate)
        card.order = dataset.order
    else:
        scoring = _fit_classifier(estimator, dataset, recipe, card.profile)
    return Model(card, scoring, lambda: estimator)
