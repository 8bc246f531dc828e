from dataclasses import replace

import numpy as np
import pytest

from wardwatch.learning.forest import Forest
from wardwatch.learning.growing import Grower


def grown(classes):
    rng = np.random.default_rng(0)
    columns = np.vstack([rng.normal(size=(2, 1300)), rng.integers(12, size=(1, 1300))]).astype(np.float32)
    codes = ((columns[0] > 0) + columns[2] % 3 + (rng.random(1300) < 0.1)).astype(int) % classes
    return Grower([2], 0).booster(columns, codes, {}, 15), columns


@pytest.mark.parametrize("classes", [2, 3])
def test_margins_equal_those_of_lightgbm(classes):
    booster, columns = grown(classes)
    columns[2, :50] = 200  # a category never seen
    expected = booster.predict(columns.T, raw_score=True).reshape(1300, -1).T
    np.testing.assert_allclose(Forest.from_booster(booster).all_margins(columns), expected, atol=1e-5)


def test_pushes_add_up_to_the_margin_and_spare_a_noise_column():
    booster, columns = grown(2)
    forest = Forest.from_booster(booster)
    pushes = forest.pushes(columns)
    assert np.ptp(forest.margins(columns) - pushes.sum(axis=0)) < 1e-4
    assert np.abs(pushes).mean(axis=1).argmin() == 1


def test_a_forest_that_would_read_out_of_bounds_is_refused():
    booster, columns = grown(2)
    forest = Forest.from_booster(booster)
    with pytest.raises(ValueError, match="inconsistent"):
        replace(forest, starts=forest.starts * 2).check()
    with pytest.raises(ValueError, match="more than the 2 columns"):
        forest.margins(columns[:2])
