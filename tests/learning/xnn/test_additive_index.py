import numpy as np
import polars as pl
import pytest
from scipy.special import softmax

from wardwatch.learning.report import write_report
from wardwatch.learning.xnn.additive_index import XNN
from wardwatch.learning.xnn.plots import projection_plots

ROWS = np.random.default_rng(0).normal(size=(1500, 6))
INDEX = ROWS[:, 0] - ROWS[:, 1]
LABELS = np.select([INDEX > 1, INDEX < -1], ["dos", "probe"], "normal")
TABLE = pl.DataFrame(ROWS, schema=["$up", "down$", *"abcd"])
SMALL = {"projections": 8, "batch_size": 32, "scaling": None}


@pytest.fixture(scope="module")
def model():
    return XNN(**SMALL, epochs=15, l1=1e-3).fit(TABLE, LABELS)


def test_contributions_and_the_intercept_sum_to_the_output(model):
    logits = model.intercept_ + model.contributions(TABLE).sum(axis=1)
    assert softmax(logits, axis=1) == pytest.approx(model.predict_proba(TABLE), abs=1e-12)


def test_a_contribution_is_its_ridge_function_of_its_projection_alone(model):
    grid, curves = model.ridge_functions(points=5000)
    projected, contributions = ROWS @ model.projections_.T, model.contributions(TABLE)
    for k in range(model.projections):
        inside = (grid[0, k] < projected[:, k]) & (projected[:, k] < grid[-1, k])
        drawn = np.interp(projected[inside, k], grid[:, k], curves[:, k, 0])
        assert drawn == pytest.approx(contributions[inside, k, 0], abs=0.01)


def test_the_most_important_projection_is_the_true_index(model):
    beta = model.projections_[model.projection_importances_.argmax()]
    cosine = beta @ [1, -1, 0, 0, 0, 0] / np.linalg.norm(beta) / np.sqrt(2)
    assert abs(cosine) > 0.99


def test_a_column_that_scoring_drops_has_no_weight():
    model = XNN(**SMALL, epochs=1, feature_share=0.8).fit(np.insert(ROWS[:, :4], 2, 7, axis=1), LABELS)
    assert model.projections_.any(axis=0).tolist() == [True, True, False, True, True]


@pytest.mark.parametrize(
    ("outliers", "balance"), [("zscore", "undersample"), ("smooth", "oversample"), (None, None)]
)
def test_every_preparation_trains_a_sound_model(outliers, balance):
    model = XNN(**SMALL, epochs=6, l1=1e-3, outliers=outliers, balance=balance)
    assert model.fit(TABLE, LABELS).score(TABLE, LABELS) > 0.9


def test_plots_show_the_projections_features_and_ridge_functions(model, tmp_path):
    plots = projection_plots(model, count=2)
    write_report(tmp_path / "xnn.html", "xNN", [], [], plots)
    assert (tmp_path / "xnn.html").read_text().count("<img") == 4
