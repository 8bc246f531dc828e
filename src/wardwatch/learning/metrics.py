"""The standard detection metrics. Attack is the positive class; an undefined figure is None."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import average_precision_score, confusion_matrix, roc_auc_score


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _rates(hits: int, false_alarms: int, misses: int) -> dict[str, float | None]:
    return {
        "precision": _ratio(hits, hits + false_alarms),
        "detection_rate": _ratio(hits, hits + misses),
        "f1": _ratio(2 * hits, 2 * hits + false_alarms + misses),
    }


def binary_metrics(attack: ArrayLike, flagged: ArrayLike, scores: ArrayLike | None = None) -> dict[str, Any]:
    """Figures for attack against normal. The two areas need `scores` and rows of both kinds."""
    truth, alarm = np.asarray(attack, dtype=bool), np.asarray(flagged, dtype=bool)
    quiet, false_alarms, misses, hits = np.bincount(2 * truth + alarm, minlength=4).tolist()
    ranked = scores is not None and 0 < truth.sum() < truth.size
    return {
        "accuracy": _ratio(hits + quiet, truth.size),
        **_rates(hits, false_alarms, misses),
        "specificity": _ratio(quiet, quiet + false_alarms),
        "false_positive_rate": _ratio(false_alarms, quiet + false_alarms),
        "roc_auc": float(roc_auc_score(truth, scores)) if ranked else None,
        "pr_auc": float(average_precision_score(truth, scores)) if ranked else None,
        "true_positives": hits,
        "false_positives": false_alarms,
        "false_negatives": misses,
        "true_negatives": quiet,
    }


def class_metrics(actual: ArrayLike, predicted: ArrayLike) -> dict[str, Any]:
    """Accuracy, macro-F1 over the classes that occur in `actual`, each class's figures and the confusion.

    The confusion matrix has a row for each actual class and a column for each predicted one.
    """
    both = np.concatenate([np.asarray(actual).astype(str), np.asarray(predicted).astype(str)])
    names, codes = np.unique(both, return_inverse=True)
    truth, guess = np.split(codes, 2)
    # One spare class keeps scikit-learn from warning about a table with a single class.
    confusion = confusion_matrix(truth, guess, labels=np.arange(len(names) + 1))[:-1, :-1]
    hits, rows, guesses = np.diag(confusion), confusion.sum(axis=1), confusion.sum(axis=0)
    classes: dict[str, dict[str, Any]] = {
        str(name): {"rows": int(rows[i]), **_rates(hits[i], guesses[i] - hits[i], rows[i] - hits[i])}
        for i, name in enumerate(names)
    }
    return {
        "accuracy": _ratio(hits.sum(), rows.sum()),
        "macro_f1": float(np.mean([figures["f1"] for figures in classes.values() if figures["rows"]])),
        "classes": classes,
        "confusion": confusion.tolist(),
    }
