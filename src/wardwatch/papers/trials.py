"""One training and test of one method."""

import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import make_pipeline

from wardwatch.learning.methods import make_estimator
from wardwatch.learning.metrics import binary_metrics, class_metrics
from wardwatch.learning.model_file import save_objects
from wardwatch.learning.sampling import subsample
from wardwatch.learning.selection.mutual_information import MutualInformationSelector
from wardwatch.papers.protocols import Protocol, columns, divide
from wardwatch.papers.sources import Rows

MAJORITY = "majority guess"
BATCH_ROWS = 1000
TIMED_BATCHES = 20

Figures = dict[str, Any]


@dataclass(frozen=True)
class Trial:
    method: str
    settings: Mapping[str, object] = field(default_factory=dict)
    seed: int = 0
    sample: int | None = None  # the most rows to train on
    best_features: int | None = None  # keep this many, by mutual information on the training rows
    without: tuple[str, ...] = ()  # columns to drop
    multiclass: bool = False
    measured: bool = False  # run in a process of its own, and record CPU, memory and inference time
    keep_model: bool = False

    def estimator(self) -> Any:
        return (
            DummyClassifier()
            if self.method == MAJORITY
            else make_estimator(self.method, self.seed, self.settings)
        )


def run_trial(trial: Trial, rows: Rows, protocol: Protocol, model_path: Path | None = None) -> Figures:
    train, test = divide(rows, protocol, trial.seed)
    if trial.sample and rows.in_time_order and protocol is Protocol.strict:
        train = train[-trial.sample :]
    elif trial.sample:
        train = train[subsample(rows.codes[train], trial.sample, trial.seed)]
    frame = rows.frame.select(name for name in columns(rows, protocol) if name not in trial.without)
    codes = rows.codes if trial.multiclass else np.minimum(rows.codes, 1)
    names = np.array(rows.classes if trial.multiclass else [rows.classes[0], "attack"])

    estimator = model = trial.estimator()
    if trial.best_features:
        model = make_pipeline(MutualInformationSelector(count=trial.best_features), estimator)
    started, cpu_started = time.perf_counter(), time.process_time()
    model.fit(frame[train], codes[train])
    seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
    predicted = model.predict(frame[test])

    by_class = class_metrics(names[codes[test]], names[predicted])
    figures = {
        **binary_metrics(codes[test] != 0, predicted != 0),
        "class_accuracy": by_class["accuracy"],
        "macro_f1": by_class["macro_f1"],
        "multiclass": by_class,
        "train_rows": len(train),
        "train_seconds": seconds,
        **_learned(estimator),
    }
    if trial.measured:
        batch = frame[np.resize(test, BATCH_ROWS)]
        figures |= {"train_cpu": cpu_seconds / seconds, **_inference_costs(model, batch)}
    if trial.keep_model and model_path:
        save_objects({"estimator": estimator}, model_path)
    return figures


def _learned(estimator: Any) -> Figures:
    """What the papers report of a fitted model, where this one has it."""
    learned: Figures = {}
    if hasattr(estimator, "support_"):
        learned |= {"kept": int(estimator.support_.sum()), "offered": len(estimator.support_)}
    if hasattr(estimator, "fitness_curve_"):
        learned["fitness_curve"] = estimator.fitness_curve_.tolist()
    for name in ("member_weights", "validation_losses"):
        if hasattr(estimator, f"{name}_"):
            learned[name] = getattr(estimator, f"{name}_")
    return learned


def _inference_costs(model: Any, batch: Any) -> Figures:
    import resource

    started, cpu_started = time.perf_counter(), time.process_time()
    for _ in range(TIMED_BATCHES):
        model.predict(batch)
    seconds = time.perf_counter() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {
        "batch_seconds": seconds / TIMED_BATCHES,
        "inference_cpu": (time.process_time() - cpu_started) / seconds,
        "peak_megabytes": peak / 1e6,
    }
