import numpy as np

from wardwatch.learning.xnn.outliers import inliers, smoothed

# The quartiles are 3 and 7, so the fences are -3 and 13.
COLUMN = np.array([[-4], [2], [3], [4], [5], [6], [7], [13], [40]], float)
ONE_CLASS = np.zeros(9, int)


def removed(kept):
    return np.flatnonzero(~kept).tolist()


def test_rows_beyond_the_iqr_fences_go():
    assert removed(inliers(COLUMN, ONE_CLASS, "iqr", most=0.5)) == [0, 8]


def test_the_cap_spares_all_but_the_farthest():
    assert removed(inliers(COLUMN, ONE_CLASS, "iqr", most=0.12)) == [8]


def test_rows_beyond_three_deviations_go():
    column = np.array([*range(10)] * 3 + [12, 40], float)[:, None]
    assert removed(inliers(column, np.zeros(32), "zscore", most=0.5)) == [31]


def test_a_rare_attack_is_no_outlier_of_the_normal_rows():
    rows = np.array([*range(20), 900, 901, 902], float)[:, None]
    assert removed(inliers(rows, np.array([0] * 20 + [1] * 3), "iqr", most=0.9)) == []


def test_flags_and_columns_with_no_iqr_are_skipped():
    rows = np.zeros((40, 2))
    rows[0, 0], rows[1, 1], rows[2, 1] = 1, 5, 500
    assert removed(inliers(rows, np.zeros(40), "iqr", most=0.9)) == []
    assert removed(inliers(rows[:, :1], np.zeros(40), "zscore", most=0.9)) == []


def test_smoothing_moves_outliers_to_the_fences():
    assert smoothed(COLUMN, ONE_CLASS)[:, 0].tolist() == [-3, 2, 3, 4, 5, 6, 7, 13, 13]
