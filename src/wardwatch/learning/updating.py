"""Updates a model from newly labelled rows."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from wardwatch.errors import InputError
from wardwatch.learning.dataset import labelled_rows
from wardwatch.learning.detector.feedback import Update
from wardwatch.learning.methods import DEFAULT_METHOD
from wardwatch.learning.model import Model
from wardwatch.learning.scoring import ClassifierScoring
from wardwatch.learning.splits import random_split
from wardwatch.readers.names import listed


def _reweigh(scoring: ClassifierScoring, estimator: Any, rows: pl.DataFrame, codes: np.ndarray) -> Update:
    """For a method that keeps no old rows, the update is judged on a fifth of the new ones."""
    split = random_split(codes)
    estimator.partial_fit(rows[split.train], codes[split.train])
    judged = split.test if len(split.test) else split.train
    before, after = (
        int(((s.score(rows[judged]).codes != 0) != (codes[judged] != 0)).sum())
        for s in (scoring, replace(scoring, estimator=estimator))
    )
    return Update(after <= before, len(judged), before, after)


def update(model: Model, frame: pl.DataFrame, labels: pl.Series) -> tuple[Model, Update]:
    """The updated model, or the same one if the update does worse. `labels` is as `model.labels` gives it."""
    card = model.card
    if not hasattr(model.estimator, "partial_fit"):
        raise InputError(f"a {card.method} model cannot be updated; train it again on old and new rows")
    frame, labels = labelled_rows(model.checked(frame), labels)
    added = sorted(set(labels.unique()) - set(card.classes))
    classes, estimator = card.classes + added, copy.deepcopy(model.estimator)
    codes = labels.cast(pl.Enum(classes)).to_physical().to_numpy().astype(np.int64)
    if card.method == DEFAULT_METHOD:
        result, scoring = estimator.partial_fit(frame, codes).update_, estimator.cascade_
    elif added or not isinstance(model.scoring, ClassifierScoring):
        raise InputError(
            f"a {card.method} model cannot learn the new classes {listed(added)}; train it again"
        )
    else:
        result = _reweigh(model.scoring, estimator, frame[model.features], codes)
        scoring = replace(model.scoring, estimator=estimator)
    if not result.adopted:
        return model, result
    class_rows = np.bincount(codes, minlength=len(classes)) + (card.class_rows + [0] * len(added))
    profile = card.profile.updated(frame, codes == 0)
    card = replace(card, classes=classes, class_rows=class_rows.tolist(), profile=profile)
    return Model(card, scoring, lambda: estimator), result
