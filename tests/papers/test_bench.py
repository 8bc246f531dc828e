from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from wardwatch.papers.bench import Bench
from wardwatch.papers.protocols import Protocol
from wardwatch.papers.sources import WUSTL_EHMS, Rows
from wardwatch.papers.tables import Line, Tables
from wardwatch.papers.trials import MAJORITY, Trial

# One row in five is an attack, which only the leaking column shows.
CODES = (np.arange(500) % 5 == 0).astype(int)
FRAME = pl.DataFrame({"SrcMac": CODES, "size": np.arange(500.0)})
ROWS = Rows(WUSTL_EHMS, FRAME, CODES, ["normal", "spoofing"], ["size"], 500, in_time_order=True)


def trainings(folder, trial=None, rows=ROWS, quick=False):
    started = []
    Bench(folder, quick, started.append).run(
        trial or Trial("lightgbm", {"n_estimators": 2}), rows, Protocol.paper
    )
    return len(started)


def test_a_finished_trial_is_not_run_again(tmp_path):
    assert [trainings(tmp_path), trainings(tmp_path)] == [1, 0]


def test_other_data_settings_or_size_are_run_afresh(tmp_path):
    trainings(tmp_path)
    assert trainings(tmp_path, rows=replace(ROWS, frame=FRAME.reverse())) == 1
    assert trainings(tmp_path, Trial("lightgbm", {"n_estimators": 3})) == 1
    assert trainings(tmp_path, quick=True) == 1


def test_a_damaged_result_is_worked_out_again(tmp_path):
    trainings(tmp_path)
    next(tmp_path.iterdir()).write_text('{"figures": ')
    assert trainings(tmp_path) == 1


def test_a_table_marks_the_leak_beside_the_strict_figure_and_the_references(tmp_path):
    line = Line("trees", Trial("lightgbm"), {"accuracy": 0.98})
    section = Tables(Bench(tmp_path, False, print), ROWS).compared("leak", ["accuracy"], [line])
    assert section.rows == [
        ["", "Paper's claim", "Paper's protocol (LEAKS)", "Strict"],
        ["trees", "0.98", "1.0000", "0.8000"],
        ["lightgbm", "-", "1.0000", "0.8000"],
        ["majority guess", "-", "0.8000", "0.8000"],
    ]


def test_a_measured_trial_reports_its_own_memory_and_not_its_parents(tmp_path):
    ballast = np.ones(600_000_000, np.uint8)
    figures = Bench(tmp_path, False, print).run(Trial(MAJORITY, measured=True), ROWS, Protocol.strict)
    assert figures["accuracy"] == pytest.approx(0.8)
    assert 20 < figures["peak_megabytes"] < ballast.nbytes / 1e6
