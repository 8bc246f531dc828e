"""What a model is made of, which features it leans on, and how its score moves with each."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from wardwatch.learning.context.plan import GAP, MISSING_NUMBER
from wardwatch.learning.detector.cascade import Cascade, sigmoid
from wardwatch.learning.model import Model
from wardwatch.learning.scoring import TIME_BETWEEN_ROWS

SAMPLE_ROWS = 2000
FEATURES_PLOTTED = 6
GRID_POINTS, CATEGORIES_PLOTTED = 20, 12


@dataclass(frozen=True)
class Probe:
    """Sample rows as (columns, rows), the feature behind each column, and the way to score altered copies."""

    columns: np.ndarray
    sources: list[str]
    scores: Callable[[np.ndarray], np.ndarray]


def _probe(model: Model, frame: pl.DataFrame | None) -> Probe | None:
    cascade, encoding = model.scoring, model.card.profile.encoding
    if isinstance(cascade, Cascade):
        if frame is not None:
            columns = cascade.plan.stream().columns(frame)
        elif model.estimator.memory_ is not None:
            columns = model.estimator.memory_.columns
        else:
            return None
        names = cascade.plan.encoding.names
        context = [TIME_BETWEEN_ROWS if f.column == GAP else names[f.column] for f in cascade.plan.features]
        sample = columns[:, :: columns.shape[1] // SAMPLE_ROWS + 1]
        return Probe(sample, names + context, lambda altered: sigmoid(cascade.vote.margins(altered)))
    if frame is None:
        return None
    rows = frame.gather_every(frame.height // SAMPLE_ROWS + 1)

    def scores(altered: np.ndarray) -> np.ndarray:
        return model.scoring.stream().score(rows.with_columns(encoding.decode(altered.T))).scores

    return Probe(encoding.encode(rows).T, encoding.names, scores)


def _importance(probe: Probe) -> dict[str, float]:
    """The mean change of the score when a feature, with its context, is shuffled between the rows."""
    usual, shuffled = (
        probe.scores(probe.columns),
        np.random.default_rng(0).permutation(probe.columns.shape[1]),
    )
    changes = {}
    for name in dict.fromkeys(probe.sources):
        own = np.array(probe.sources)[:, None] == name
        changes[name] = float(
            np.abs(probe.scores(np.where(own, probe.columns[:, shuffled], probe.columns)) - usual).mean()
        )
    return dict(sorted(changes.items(), key=lambda change: -change[1]))


def _dependence(probe: Probe, name: str, categories: list[str] | None) -> dict[str, list[Any]]:
    """The mean score when every row is given each of the feature's values in turn."""
    index, altered = probe.sources.index(name), probe.columns.copy()
    present = altered[index][np.abs(altered[index]) < -MISSING_NUMBER / 4]
    if categories is not None:
        grid = np.arange(min(len(categories), CATEGORIES_PLOTTED), dtype=np.float32)
    else:
        grid = (
            np.unique(np.quantile(present, np.linspace(0.01, 0.99, GRID_POINTS), method="nearest"))
            if len(present)
            else present
        )
    scores = []
    for value in grid:
        altered[index] = value
        scores.append(float(probe.scores(altered).mean()))
    return {"values": grid.tolist() if categories is None else categories[: len(grid)], "scores": scores}


def members_of(model: Model) -> list[dict[str, Any]]:
    cascade = model.scoring
    if not isinstance(cascade, Cascade):
        weights = getattr(model.estimator, "member_weights_", {model.card.method: 1.0})
        return [
            {"name": name, "vote": "known attacks", "weight": float(weight)}
            for name, weight in weights.items()
        ]
    votes = {"known attacks": cascade.vote.known, "unseen attacks": cascade.vote.unseen}
    return [
        {"name": member.name, "vote": title, "weight": member.weight, "operations": member.scorer.cost}
        for title, vote in votes.items()
        for member in (vote.members if vote else [])
    ]


def explain(model: Model, frame: pl.DataFrame | None = None) -> dict[str, Any]:
    """Importance and dependence are measured on `frame`, or else on the rows that the model remembers."""
    card, scoring = model.card, model.scoring
    probe = _probe(model, None if frame is None else model.checked(frame))
    importance = _importance(probe) if probe else {}
    plotted = [name for name in importance if name in model.features][:FEATURES_PLOTTED]
    categories, threshold = card.profile.encoding.categories, scoring.threshold
    return {
        "method": card.method,
        "table": card.table,
        "classes": dict(zip(card.classes, card.class_rows, strict=True)),
        "features": model.features,
        "left_out": card.left_out,
        "false_alarm_rate": card.false_alarm_rate,
        "threshold": float(sigmoid(np.array(threshold))) if isinstance(scoring, Cascade) else threshold,
        "screen": isinstance(scoring, Cascade) and scoring.screen is not None,
        "context": scoring.plan.names[len(model.features) :] if isinstance(scoring, Cascade) else [],
        "members": members_of(model),
        "importance": importance,
        "dependence": {name: _dependence(probe, name, categories.get(name)) for name in plotted if probe},
    }
