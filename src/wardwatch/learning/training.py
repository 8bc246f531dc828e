"""Trains a model on a dataset, by any method."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from wardwatch.errors import InputError
from wardwatch.learning.dataset import Dataset, flow_schema
from wardwatch.learning.methods import make_estimator
from wardwatch.learning.model import Card, Model
from wardwatch.learning.profile import Profile
from wardwatch.learning.scoring import ClassifierScoring, threshold_for_rate
from wardwatch.learning.splits import TEST_SHARE, stratified_places


@dataclass(frozen=True)
class Recipe:
    method: str = "lightgbm"
    seed: int = 0
    settings: Mapping[str, object] = field(default_factory=dict)
    false_alarm_rate: float | None = None

    def estimator(self) -> Any:
        if self.false_alarm_rate is not None and not 0 < self.false_alarm_rate < 1:
            raise InputError(
                f"the false-alarm rate is a share between 0 and 1, not {self.false_alarm_rate:g}"
            )
        return make_estimator(self.method, self.seed, self.settings)


def _fit_classifier(estimator: Any, dataset: Dataset, recipe: Recipe, profile: Profile) -> ClassifierScoring:
    if len(dataset.classes) < 2:
        raise InputError(
            f"every row is '{dataset.classes[0]}', and {recipe.method} needs attacks too; the default method "
            "learns from normal rows alone"
        )
    features, scoring = (
        dataset.frame.select(dataset.features),
        ClassifierScoring(estimator, 0.5, profile.typical),
    )
    if recipe.false_alarm_rate is None:
        estimator.fit(features, dataset.codes)
        return scoring
    held_out = (dataset.codes == 0) & (stratified_places(dataset.codes, recipe.seed) < TEST_SHARE)
    if not held_out.any():
        raise InputError("there are too few normal rows to measure a false-alarm rate on")
    estimator.fit(features.filter(~held_out), dataset.codes[~held_out])
    scoring.threshold = threshold_for_rate(
        scoring.score(features.filter(held_out)).scores, recipe.false_alarm_rate
    )
    return scoring


def train(dataset: Dataset, recipe: Recipe | None = None) -> Model:
    recipe = recipe or Recipe()
    estimator = recipe.estimator()
    class_rows = np.bincount(dataset.codes).tolist()
    if not class_rows[0]:
        raise InputError(f"no training row is of the normal class, '{dataset.classes[0]}'")
    card = Card(
        recipe.method,
        dataset.classes,
        class_rows,
        dataset.labelling,
        dataset.left_out,
        Profile.learn(dataset.frame.select(dataset.features), dataset.codes == 0),
        table=dataset.table,
        flow_schema=flow_schema(dataset.frame),
        false_alarm_rate=recipe.false_alarm_rate,
    )
    return Model(card, _fit_classifier(estimator, dataset, recipe, card.profile), lambda: estimator)
