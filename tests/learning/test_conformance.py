"""What every method in the registry must do, in a tiny configuration."""

import doctest
import pkgutil
import subprocess
import sys
from functools import cache
from importlib import import_module

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from wardwatch.errors import InputError
from wardwatch.learning.hawks.selector import HarrisHawksSelector
from wardwatch.learning.methods import METHODS, make_estimator
from wardwatch.learning.model_file import save_objects
from wardwatch.learning.networks.autoencoder import Autoencoder
from wardwatch.learning.selection.kmeans_scoring import KMeansSelector
from wardwatch.learning.selection.mutual_information import MutualInformationSelector

# The default detector has a suite of its own.
NAMES = [name for name in METHODS if name != "default"]
TINY = {
    "units": 8,
    "projections": 8,
    "epochs": 2,
    "batch_size": 32,
    "learning_rate": 0.03,
    "steps": 4,
    "n_estimators": 5,
    "min_child_samples": 2,
    "evaluations": 3,
    "hawks": 2,
    "n_jobs": 1,
}
# scikit-learn's other checks are of the interface, for which a few steps of training will do.
CHECKS_OF_SKILL = {
    "check_class_weight_classifiers",
    "check_classifiers_classes",
    "check_classifiers_train",
    "check_outliers_fit_predict",
    "check_outliers_train",
}


def tiny(name, seed=0):
    known = make_estimator(name).get_params()
    return make_estimator(
        name, seed, {key: TINY[last] for key in known if (last := key.split("__")[-1]) in TINY}
    )


def table(rows, seed):
    """Three classes, told by a number and a category together, with gaps and an infinity."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(["normal", "dos", "probe"], rows)
    noise = rng.normal(size=rows)
    noise[::9], noise[1] = np.nan, np.inf
    columns = {
        "bytes": rng.uniform(1, 3, rows) * np.where(labels == "dos", 1000, 1),
        "service": np.where(labels == "probe", "private", rng.choice(["hl7", "dicom"], rows)),
        "noise": noise,
    }
    return pl.DataFrame(columns), labels


TRAINING, (TESTED, TRUTH) = table(240, seed=1), table(90, seed=2)


@cache
def fitted(name):
    return tiny(name).fit(*TRAINING)


@parametrize_with_checks(
    [
        *map(tiny, NAMES),
        Autoencoder(units=8, code_size=1, epochs=2, batch_size=32, false_alarm_rate=0.1),
        HarrisHawksSelector(evaluations=4, hawks=2, n_jobs=1),
        KMeansSelector(clusters=2),
        MutualInformationSelector(count=2),
    ]
)
def test_scikit_learn_checks(estimator, check, monkeypatch):
    if check.func.__name__ not in CHECKS_OF_SKILL:
        monkeypatch.setattr("wardwatch.learning.networks.training.LEAST_STEPS", 4)
    check(estimator)


@pytest.mark.parametrize("name", NAMES)
def test_learns_three_classes_from_a_messy_table(name):
    assert fitted(name).score(TESTED, TRUTH) > 0.9


@pytest.mark.parametrize("name", NAMES)
def test_the_seed_repeats_the_model_from_pandas_or_polars(name):
    again = make_pipeline(clone(fitted(name))).fit(TRAINING[0].to_pandas(), TRAINING[1])
    assert np.array_equal(again.predict_proba(TESTED.to_pandas()), fitted(name).predict_proba(TESTED))


@pytest.mark.parametrize("name", NAMES)
def test_an_unseen_category_and_a_wild_number_get_probabilities(name):
    strange = pl.DataFrame({"noise": [None, -np.inf], "service": ["telnet", None], "bytes": [1e300, -5.0]})
    assert fitted(name).predict_proba(strange).sum(axis=1) == pytest.approx([1, 1], abs=1e-5)


@pytest.mark.parametrize("name", NAMES)
def test_a_missing_column_and_a_single_class_are_named(name):
    with pytest.raises(InputError, match="'bytes'"):
        fitted(name).predict(TESTED.drop("bytes"))
    with pytest.raises(InputError, match="one class, 'dos'"):
        tiny(name).fit(TESTED, ["dos"] * len(TESTED))


@pytest.mark.parametrize("name", NAMES)
def test_a_class_of_one_row_keeps_its_column(name):
    model = tiny(name).fit(TRAINING[0], ["worm", *TRAINING[1][1:]])
    assert model.predict_proba(TESTED).shape == (len(TESTED), 4)


LOAD_AND_SCORE = """
import sys, numpy, pathlib, polars
from wardwatch.learning.model_file import ModelFile
file, rows = ModelFile(pathlib.Path("models")), polars.read_parquet("rows.parquet")
numpy.savez("answers", **{name: file.load(name).predict_proba(rows) for name in sys.argv[1:]})
assert "jax" not in sys.modules
"""


def test_a_new_process_gives_identical_answers_without_jax(tmp_path):
    save_objects({name: fitted(name) for name in NAMES}, tmp_path / "models")
    TESTED.write_parquet(tmp_path / "rows.parquet")
    subprocess.run([sys.executable, "-c", LOAD_AND_SCORE, *NAMES], cwd=tmp_path, check=True)
    answers = np.load(tmp_path / "answers.npz")
    assert [
        name for name in NAMES if not np.array_equal(answers[name], fitted(name).predict_proba(TESTED))
    ] == []


@pytest.mark.parametrize("package", ["ensembles", "hawks", "networks", "selection", "xnn"])
def test_the_examples_in_docstrings_run(package):
    parent = import_module(f"wardwatch.learning.{package}")
    modules = pkgutil.iter_modules(parent.__path__, f"{parent.__name__}.")
    outcomes = [doctest.testmod(import_module(module.name)) for module in modules]
    assert sum(outcome.attempted for outcome in outcomes) and not any(outcome.failed for outcome in outcomes)
