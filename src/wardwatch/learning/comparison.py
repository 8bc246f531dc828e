"""Trains and tests several methods on the same splits of one table."""

import logging
import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle
from typing import Any

import numpy as np
import polars as pl

from wardwatch.errors import InputError
from wardwatch.learning import splits
from wardwatch.learning.dataset import Dataset
from wardwatch.learning.encoding import as_text
from wardwatch.learning.evaluation import figures_for
from wardwatch.learning.parallel import spread
from wardwatch.learning.training import Recipe, train
from wardwatch.readers.names import require_columns

log = logging.getLogger(__name__)

SUMMARISED = (
    *("accuracy", "precision", "detection_rate", "specificity", "f1", "false_positive_rate"),
    *("roc_auc", "pr_auc", "macro_f1", "train_seconds", "rows_per_second"),
)


def without_split_column(dataset: Dataset, kind: str) -> Dataset:
    """The column that a group split divides by is no feature: its test values never occur in training."""
    if not kind.startswith("group:"):
        return dataset
    name = require_columns([kind.removeprefix("group:")], dataset.frame.columns)[0]
    if name not in dataset.features or len(dataset.features) == 1:
        return dataset
    features = [feature for feature in dataset.features if feature != name]
    return replace(dataset, features=features, left_out={**dataset.left_out, name: "it divides the split"})


def make_splits(dataset: Dataset, kind: str, folds: int, seed: int) -> dict[str, splits.Split]:
    """Named splits. With one fold, a random, time or group split tests about a fifth of the rows."""
    rows = len(dataset.codes)
    match kind.split(":", 1):
        case ["family"]:
            return splits.family_splits(dataset.labels, dataset.classes[0], seed)
        case ["random"]:
            codes = dataset.codes
            found = (
                splits.random_folds(codes, folds, seed) if folds > 1 else [splits.random_split(codes, seed)]
            )
        case ["time"] if dataset.order is None:
            raise InputError("the rows have no time order; name the column that gives it with --time")
        case ["time"]:
            found = splits.forward_folds(rows, folds) if folds > 1 else [splits.time_split(rows)]
        case ["group", name]:
            groups = as_text(dataset.frame[require_columns([name], dataset.frame.columns)[0]]).fill_null("")
            found = splits.group_folds(groups.to_numpy(), folds if folds > 1 else 5, seed)[:folds]
        case _:
            raise InputError(f"the split is random, time, group:COLUMN or family, not '{kind}'")
    if not all(len(split.train) and len(split.test) for split in found):
        raise InputError(f"{rows} rows are too few for this split")
    return {str(number): split for number, split in enumerate(found, 1)}


def run_split(dataset: Dataset, split: splits.Split, recipe: Recipe) -> dict[str, Any]:
    """Train on one side of a split, and give the figures for the other."""
    started = time.perf_counter()
    model = train(dataset.take(split.train), recipe)
    trained = time.perf_counter()
    # Test rows are scored on their own, as `evaluate` would score a test file.
    tested = dataset.frame[split.test]
    answers = model.predict(tested)
    scored = time.perf_counter()
    figures = figures_for(pl.Series(dataset.labels[split.test]), answers, dataset.classes[0])
    return {
        **figures,
        "macro_f1": figures["multiclass"]["macro_f1"],
        "rows_also_in_training": int(model.card.profile.seen_in_training(tested).sum()),
        "train_seconds": trained - started,
        "rows_per_second": tested.height / (scored - trained),
    }


def summarise(runs: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Each figure's mean and standard deviation over the runs that define it."""
    values = {name: [run[name] for run in runs if run[name] is not None] for name in SUMMARISED}
    return {
        "mean": {name: float(np.mean(found)) if found else None for name, found in values.items()},
        "deviation": {
            name: float(np.std(found, ddof=1)) if found[1:] else None for name, found in values.items()
        },
        "runs": list(runs),
    }


def compare(
    dataset: Dataset,
    recipes: Sequence[Recipe],
    kind: str = "random",
    folds: int = 1,
    seeds: Sequence[int] = (0,),
) -> dict[str, dict[str, Any]]:
    """Each method's summary over every fold and seed."""
    runs: dict[str, list[dict[str, Any]]] = {recipe.method: [] for recipe in recipes}

    def run(job: tuple[Recipe, str, splits.Split]) -> dict[str, Any]:
        recipe, fold, split = job
        log.info("Training %s: seed %d, fold %s.", recipe.method, recipe.seed, fold)
        return {"seed": recipe.seed, "fold": fold, **run_split(dataset, split, recipe)}

    jobs = (
        (replace(recipe, seed=seed), fold, split)
        for seed in seeds
        for fold, split in make_splits(dataset, kind, folds, seed).items()
        for recipe in recipes
    )
    for recipe, figures in zip(cycle(recipes), spread(run, jobs)):
        runs[recipe.method].append(figures)
    return {method: summarise(found) for method, found in runs.items()}
