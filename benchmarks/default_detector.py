"""Measures the default detector beside plain LightGBM on the public tables, and what each of its parts adds.

python benchmarks/default_detector.py TABLES_DIR wustl|budget|nsl-official|nsl-random|unsw|iot|cic|ablation...
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from wardwatch.learning import splits
from wardwatch.learning.comparison import compare, run_split
from wardwatch.learning.dataset import Choices, make_dataset
from wardwatch.learning.evaluation import evaluate
from wardwatch.learning.training import Recipe, train
from wardwatch.readers import read_table

SEEDS = (0, 1, 2)
METHODS = ("default", "lightgbm")
WUSTL, NSL_TRAIN, NSL_TEST = "wustl-ehms-2020", "nsl-kdd/KDDTrain+.txt.gz", "nsl-kdd/KDDTest+.txt.gz"
UNSW = "unsw-nb15/UNSW_NB15_testing-set.csv.gz"


def dataset(path, **choices):
    return make_dataset(read_table(path), Choices(**choices))


def show(title, runs):
    def each(values):
        return f"{np.mean(values):.4f} ({' '.join(f'{value:.4f}' for value in values)})"

    figures = [
        f"{name} {each([run[name] for run in runs])}"
        for name in ("accuracy", "detection_rate", "false_positive_rate")
    ]
    figures += [
        f"class {name} {each([run['multiclass'][name] for run in runs])}" for name in ("accuracy", "macro_f1")
    ]
    print(f"{title}: {', '.join(figures)}", flush=True)


def show_compared(title, rows, kind):
    for method in METHODS:
        seeds = SEEDS if method == "default" else SEEDS[:1]
        show(f"{title}, {method}", compare(rows, [Recipe(method)], kind, seeds=seeds)[method]["runs"])


def show_wustl_default(data, title, recipe):
    runs = compare(dataset(data / WUSTL), [recipe], "time", seeds=SEEDS)["default"]["runs"]
    show(f"WUSTL-EHMS by time, default {title}", runs)


def budget(data):
    """What fits in a time budget depends on the machine's load."""
    show_wustl_default(data, "in 120 s", Recipe(time_budget=120))


def wustl(data):
    show_compared("WUSTL-EHMS by time", dataset(data / WUSTL), "time")
    show_wustl_default(data, "at 0.5%", Recipe(false_alarm_rate=0.005))
    show_compared("WUSTL-EHMS by time, without Flgs", dataset(data / WUSTL, drop=["Flgs"]), "time")


def nsl_official(data):
    rows, tested = dataset(data / NSL_TRAIN), read_table(data / NSL_TEST)
    for method, seeds in (("default", SEEDS), ("lightgbm", SEEDS[:1])):
        models = [train(rows, Recipe(method, seed, false_alarm_rate=0.02)) for seed in seeds]
        runs = [evaluate(model, tested, model.labels(tested)).figures for model in models]
        show(f"KDDTest+ at 2%, {method}", runs)
        for name in rows.classes:
            shares = [
                [run["multiclass"]["classes"][name][key] for run in runs]
                for key in ("flagged", "detection_rate")
            ]
            print("  {}: flagged {:.3f}, named {:.3f}".format(name, *np.mean(shares, axis=1)))


def nsl_random(data):
    show_compared("KDDTrain+ 80/20", dataset(data / NSL_TRAIN), "random")


def unsw(data):
    rows = dataset(data / UNSW)
    show_compared(
        "UNSW-NB15 80/20", rows.take(splits.first_of_duplicates(rows.frame[rows.features])), "random"
    )


def families(title, rows, recipes, seeds=SEEDS):
    for seed in seeds:
        for recipe in recipes:
            runs = compare(rows, [recipe], "family", seeds=[seed])[recipe.method]["runs"]
            misses, rate = (
                [run["false_negatives"] for run in runs],
                np.mean([run["false_positive_rate"] for run in runs]),
            )
            print(
                f"{title}, {recipe.method}, seed {seed}: {sum(misses)} misses {misses}, false positives {rate:.4f}",
                flush=True,
            )


def iot(data):
    families(
        "IoT-23", dataset(data / "iot-23"), [Recipe(method, false_alarm_rate=0.01) for method in METHODS]
    )


def cic(data):
    families(
        "CIC-IDS2017",
        dataset(data / "cic-ids2017"),
        [Recipe(method, false_alarm_rate=0.01) for method in METHODS],
    )


def ablation(data):
    """On training rows only: WUSTL-EHMS's fourth fifth in time, and KDDTrain+ with three attacks left out."""
    medical = dataset(data / WUSTL)
    medical = medical.take(splits.time_split(len(medical.codes)).train)
    frame = read_table(data / NSL_TRAIN).sample(fraction=0.25, seed=0)
    left_out = frame["label"].is_in(["back", "nmap", "smurf"]).to_numpy()
    network = make_dataset(frame)
    held_out = (network.codes == 0) & (splits.stratified_places(network.codes) < splits.TEST_SHARE) | left_out
    cases = {
        "WUSTL-EHMS": (medical, splits.time_split(len(medical.codes), 0.25), Recipe()),
        "NSL-KDD": (
            network,
            splits.Split(*map(np.flatnonzero, (~held_out, held_out))),
            Recipe(false_alarm_rate=0.02),
        ),
    }
    variants = {
        "WUSTL-EHMS": [{}, {"context": False}, {"novelty": False}, {"networks": ("dnn", "cnn-gru")}],
        "NSL-KDD": [{}, {"novelty": False}, {"cascade": False}, {"networks": ("dnn", "cnn-gru")}],
    }
    for title, (rows, split, recipe) in cases.items():
        for settings in variants[title]:
            show(
                f"{title}, {settings or 'whole'}",
                [run_split(rows, split, replace(recipe, settings=settings))],
            )


if __name__ == "__main__":
    measures = {
        f.__name__.replace("_", "-"): f
        for f in (wustl, budget, nsl_official, nsl_random, unsw, iot, cic, ablation)
    }
    for name in sys.argv[2:]:
        measures[name](Path(sys.argv[1]))
