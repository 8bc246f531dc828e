import json
import subprocess
import sys

import polars as pl
import pytest
from typer.testing import CliRunner

from tests.tables import exfiltration, traffic
from wardwatch.cli.app import app
from wardwatch.errors import InputError
from wardwatch.learning.model import load_model

HOSTILE = "=1+1<script>$\x1b[31m"


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture(scope="module", autouse=True)
def notes_reach_other_tests():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("wardwatch.cli.table_options.show_notes", lambda: None)
        yield


@pytest.fixture(scope="module")
def folder(tmp_path_factory, notes_reach_other_tests):
    folder = tmp_path_factory.mktemp("tables")
    for seed, name in enumerate(("train.csv", "test.csv")):
        rows = traffic(400, seed).with_row_index("id").with_columns(pl.col("label").replace("scan", HOSTILE))
        rows.write_csv(folder / name)
    (folder / "said.txt").write_text(run("train", folder / "train.csv", "-o", folder / "model"))
    return folder


def test_train_says_what_it_left_out(folder):
    said = (folder / "said.txt").read_text()
    assert "Left out id: an identifier." in said
    assert "\x1b" not in said


def test_evaluate_as_json_text_and_a_page(folder):
    figures = json.loads(run("evaluate", folder / "model", folder / "test.csv", "--format", "json"))
    assert (figures["rows"], figures["detection_rate"]) == (400, 1)
    assert "Confusion matrix" in run(
        "evaluate", folder / "model", folder / "test.csv", "--report", folder / "r.html"
    )
    page = (folder / "r.html").read_text()
    assert (page.count("<img"), "<script>" in page, "&lt;script&gt;" in page) == (4, False, True)


def test_a_new_process_predicts_the_same_without_the_learning_libraries(folder):
    rows = pl.read_csv(folder / "test.csv").drop("label")
    rows.write_csv(folder / "unlabelled.csv", separator=";")
    command = [sys.executable, "-X", "importtime", "-m", "wardwatch", "predict", "model", "unlabelled.csv"]
    done = subprocess.run(command, cwd=folder, capture_output=True, check=True)
    answers, expected = pl.read_csv(done.stdout), load_model(folder / "model").predict(rows)
    assert answers["score"].to_list() == pytest.approx(expected["score"].to_list(), rel=1e-6)
    assert answers["label"].to_list() == expected["label"].replace(HOSTILE, f"'{HOSTILE}").to_list()
    assert [name for name in (b" jax", b" sklearn", b" lightgbm") if name in done.stderr] == []


def test_predict_answers_rows_that_hold_nothing(folder):
    (folder / "gaps.csv").write_text(
        "size,rate,ttl,service\nNaN,NaN,,hl7\n60,900,64,hl7\n,,,\n\n500,10,64,hl7\n,,,\n"
    )
    labels = pl.read_csv(run("predict", folder / "model", folder / "gaps.csv").encode())["label"]
    assert (len(labels), labels[1], labels[3]) == (4, "flood", "normal")


def test_explain_ranks_the_noise_column_low_and_plots(folder):
    facts = json.loads(run("explain", folder / "model", "--format", "json", "--report", folder / "e.html"))
    assert facts["importance"]["size"] > 10 * facts["importance"]["ttl"]
    assert facts["dependence"]["size"]["scores"][0] > facts["dependence"]["size"]["scores"][-1]
    assert "Partial dependence: size" in (folder / "e.html").read_text()


def test_update_adds_a_class(folder):
    exfiltration().write_csv(folder / "new.csv")
    assert "Adopted" in run("train", folder / "new.csv", "--update", folder / "model", "-o", folder / "newer")
    assert (
        load_model(folder / "newer").predict(exfiltration(seed=1))["label"] == "exfiltration"
    ).mean() > 0.9


@pytest.mark.parametrize("split", ["random", "group:ttl", "family", "time"])
def test_compare_runs_every_fold_and_seed(folder, split):
    options = f"--methods lightgbm --set n_estimators=20 --split {split} --folds 2 --seeds 2 --time id --format json"
    result = json.loads(run("compare", folder / "train.csv", *options.split()))["methods"]["lightgbm"]
    assert len(result["runs"]) == 4
    assert result["mean"]["accuracy"] > 0.9


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("predict model test.csv -o test.csv", "is an input"),
        ("predict model said.txt -o kept.csv", "no columns 'size'"),
        ("evaluate test.csv test.csv", "not a Wardwatch model"),
        ("train train.csv -o kept.csv --method forest", "no method 'forest'"),
        ("train train.csv -o kept.csv --set depth=3", "no setting 'depth'"),
        ("train train.csv -o kept.csv --set memory=lots", "memory cannot be 'lots'"),
        ("train train.csv -o kept.csv --set networks=lightgbm", "not a single network"),
        ("train train.csv -o kept.csv --method lightgbm --set num_leaves=x", "num_leaves cannot be 'x'"),
        ("train train.csv -o kept.csv --false-alarm-rate 2", "between 0 and 1"),
        ("train train.csv -o kept.csv --set normal=1", "--normal"),
        ("compare train.csv --split time", "--time"),
    ],
)
def test_bad_input_is_refused_and_loses_nothing(folder, monkeypatch, command, cause):
    monkeypatch.chdir(folder)
    (folder / "kept.csv").write_text("kept")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    with pytest.raises(InputError, match=cause):
        run(*command.split())
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
