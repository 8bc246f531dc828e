"""Measures a model on labelled rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from wardwatch.errors import InputError
from wardwatch.learning.metrics import binary_metrics, class_metrics
from wardwatch.learning.model import Model


@dataclass(frozen=True)
class Evaluation:
    figures: dict[str, Any]
    attack: np.ndarray
    scores: np.ndarray


def figures_for(labels: pl.Series, answers: pl.DataFrame, normal: str) -> dict[str, Any]:
    """The binary figures, and under `multiclass` those for each class."""
    flagged = answers["attack"].to_numpy()
    by_class = class_metrics(labels.to_numpy(), answers["label"].to_numpy())
    shares = pl.DataFrame({"label": labels, "flagged": flagged}).group_by("label").mean()
    for name, share in shares.iter_rows():
        by_class["classes"][name]["flagged"] = share
    binary = binary_metrics((labels != normal).to_numpy(), flagged, answers["score"].to_numpy())
    return {"rows": len(labels), **binary, "multiclass": by_class}


def evaluate(model: Model, frame: pl.DataFrame, labels: pl.Series | None = None) -> Evaluation:
    """`labels` is by default `model.labels(frame)`. Unlabelled rows serve only as context."""
    labels = model.labels(frame) if labels is None else labels
    stream, normal = model.stream(), model.card.classes[0]
    labelled = labels.is_not_null()
    if not labelled.any():
        raise InputError("the table has no labelled rows")
    answers = stream.predict(frame).filter(labelled)
    labels = labels.drop_nulls()
    figures = {
        "method": model.card.method,
        **figures_for(labels, answers, normal),
        "rows_also_in_training": int(model.card.profile.seen_in_training(frame.filter(labelled)).sum()),
        "rows_without_label": frame.height - len(labels),
        "rows_out_of_order": stream.late_rows,
        "classes_not_in_training": sorted(set(labels.unique()) - set(model.card.classes)),
        "drift": stream.drift(),
    }
    return Evaluation(figures, (labels != normal).to_numpy(), answers["score"].to_numpy())
