import json

import pytest

from wardwatch.papers import bench, reproduction, trials

TINY = {"epochs": 1, "evaluations": 2, "n_estimators": 3, "units": 8, "batch_size": 32}


@pytest.fixture(autouse=True)
def tiny_trials(monkeypatch):
    """Every recipe runs whole, in this process, with the least work that each trial allows."""
    divide = trials.divide
    monkeypatch.setattr(bench, "QUICK_LIMITS", TINY)
    monkeypatch.setattr(bench, "QUICK_ROWS", 300)
    monkeypatch.setattr(bench, "_train", trials.run_trial)
    monkeypatch.setattr(trials, "divide", lambda *a: (split := divide(*a))._replace(test=split.test[::20]))


@pytest.mark.parametrize(
    ("paper", "methods", "claim"),
    [
        ("me-ids", "me-ids stack-ids dis-iot edl-ids", "0.98"),
        ("xnn", "xnn dnn cnn lstm", "0.994"),
        ("hho-rnn", "hho-rnn hho-forest hho-svm hho-bagging hho-boosting", "0.9985"),
        ("cnn-gru", "cnn-gru cnn-lstm cnn rnn gru lstm", "0.982"),
    ],
)
def test_a_recipe_runs_its_papers_methods_under_both_protocols(shared_data, tmp_path, paper, methods, claim):
    result = reproduction.reproduce(paper, shared_data / "tables", tmp_path, quick=True)
    assert {(trial["method"], trial["protocol"]) for trial in result.trials} == {
        (method, protocol)
        for method in (*methods.split(), "lightgbm", "majority guess")
        for protocol in ("paper", "strict")
    }
    header, headline, *_ = result.sections[0].rows
    assert headline[1].split()[0] == claim
    assert ("LEAKS" in header[2]) == (paper == "me-ids")
    assert result.report.read_text().count("<img") >= 2
    assert json.loads((tmp_path / "quick-results.json").read_text())["tables"][0]["rows"][1] == headline
