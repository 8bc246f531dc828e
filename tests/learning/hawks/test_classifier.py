import numpy as np
import pytest

from wardwatch.errors import InputError
from wardwatch.learning.methods import make_estimator

ROWS = np.random.default_rng(0).random((60, 3))


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("estimator", "forest", "estimator cannot be 'forest'"),
        ("n_jobs", 0, "n_jobs cannot be 0"),
        ("search", "swoop", "'copying', 's-shaped', 'v-shaped' or 'random'"),
        ("proxy__n_estimators", 0, "'n_estimators' parameter"),
    ],
)
def test_a_bad_setting_is_named(name, value, message):
    with pytest.raises(InputError, match=message):
        make_estimator("hho-forest", settings={name: value}).fit(ROWS, ROWS[:, 0] > 0.5)


def test_no_evaluations_keep_every_column_on_the_papers_other_scale():
    model = make_estimator("hho-forest", settings={"evaluations": 0, "scaling": "minmax"})
    assert model.fit(ROWS, ROWS[:, 0] > 0.5).selected_features_.tolist() == ["x0", "x1", "x2"]
    assert (model._matrix(ROWS).min(), model._matrix(ROWS).max()) == pytest.approx((0, 1), abs=1e-6)
