"""The plots of the evaluation, comparison and explanation reports."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from sklearn.metrics import precision_recall_curve, roc_curve

from wardwatch.learning.evaluation import Evaluation
from wardwatch.learning.report import Plot
from wardwatch.learning.summaries import FEATURES_SHOWN, TITLES
from wardwatch.text import printable

NAME_LENGTH = 28
WIDE_RANGE = 50  # values that reach this many times their median get a logarithmic axis


def _short(names: Any) -> list[str]:
    return [printable(str(name))[:NAME_LENGTH] for name in names]


def bars(axes: Axes, values: Mapping[str, float], measure: str) -> None:
    axes.barh(range(len(values)), list(values.values()), tick_label=_short(values))
    axes.set(xlabel=measure)
    axes.invert_yaxis()


def curve(axes: Axes, x: Any, y: Any, x_name: str, y_name: str, marker: str = "") -> None:
    axes.plot(x, y, marker=marker, clip_on=False)
    axes.set(xlabel=_short([x_name])[0], ylabel=y_name)


def _confusion(axes: Axes, multiclass: dict[str, Any]) -> None:
    counts, names = np.array(multiclass["confusion"]), _short(multiclass["classes"])
    image = axes.imshow(counts / counts.sum(axis=1, keepdims=True).clip(1), cmap="Blues", vmin=0, vmax=1)
    axes.set_xticks(range(len(names)), names, rotation=45, ha="right")
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="Predicted", ylabel="Actual")
    axes.figure.colorbar(image, label="Share of the actual class")


def _score_spread(axes: Axes, evaluation: Evaluation) -> None:
    for name, rows in (("Normal", ~evaluation.attack), ("Attack", evaluation.attack)):
        if rows.any():
            axes.hist(evaluation.scores[rows], bins=40, range=(0, 1), log=True, alpha=0.6, label=name)
    axes.set(xlabel="Score", ylabel="Rows")
    axes.legend()


def evaluation_plots(evaluation: Evaluation) -> dict[str, Plot]:
    plots: dict[str, Plot] = {
        "Confusion matrix": partial(_confusion, multiclass=evaluation.figures["multiclass"]),
        "Scores": partial(_score_spread, evaluation=evaluation),
    }
    if evaluation.figures["roc_auc"] is not None:
        false_alarms, detected, _ = roc_curve(evaluation.attack, evaluation.scores)
        precision, recall, _ = precision_recall_curve(evaluation.attack, evaluation.scores)
        plots["ROC curve"] = lambda axes: curve(
            axes, false_alarms, detected, "False-positive rate", "Detection rate"
        )
        plots["PR curve"] = lambda axes: curve(axes, recall, precision, "Detection rate", "Precision")
    return plots


def comparison_plots(results: dict[str, dict[str, Any]]) -> dict[str, Plot]:
    return {
        TITLES[key]: partial(
            bars, values={m: r["mean"][key] or 0 for m, r in results.items()}, measure=TITLES[key]
        )
        for key in ("accuracy", "detection_rate", "false_positive_rate", "f1")
    }


def _dependence(axes: Axes, name: str, values: list[Any], scores: list[float]) -> None:
    if any(isinstance(value, str) for value in values):
        bars(axes, dict(zip(values, scores, strict=True)), "Mean score")
        axes.set_xlim(0, 1)
        return
    curve(axes, values, scores, name, "Mean score", marker=".")
    axes.set_ylim(0, 1)  # the same for each feature, so that a small effect looks small
    if values and max(map(abs, values)) > WIDE_RANGE * max(abs(np.median(values)), 1):
        axes.set_xscale("symlog")
        axes.xaxis.set_major_formatter("{x:g}")


def explanation_plots(facts: dict[str, Any]) -> dict[str, Plot]:
    weights = {
        f"{member['name']} ({member['vote'].split()[0]})": member["weight"] for member in facts["members"]
    }
    plots: dict[str, Plot] = {"Members": partial(bars, values=weights, measure="Weight in its vote")}
    if strongest := dict(list(facts["importance"].items())[:FEATURES_SHOWN]):
        plots["Feature importance"] = partial(bars, values=strongest, measure="Mean change of the score")
    for name, dependence in facts["dependence"].items():
        plots[f"Partial dependence: {printable(name)}"] = partial(_dependence, name=name, **dependence)
    return plots
