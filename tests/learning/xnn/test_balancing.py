import numpy as np

from wardwatch.learning.xnn import balancing
from wardwatch.learning.xnn.balancing import oversampled, undersampled


def rows_of(*sizes):
    """Class k lies between 10·k and 10·k + 1."""
    codes = np.repeat(np.arange(len(sizes)), sizes)
    return np.random.default_rng(0).random((len(codes), 2)) + 10 * codes[:, None], codes


def test_undersampling_reaches_the_smaller_class_and_keeps_a_rare_kind_of_row():
    matrix, codes = rows_of(2000, 40)
    matrix[777] = -50
    rows, row_codes = undersampled(matrix, codes, seed=0)
    assert np.bincount(row_codes).tolist() == [40, 40]
    assert rows.min() == -50


def test_oversampling_adds_new_rows_within_their_class(monkeypatch):
    monkeypatch.setattr(balancing, "MOST_PARENTS", 20)
    rows, codes = oversampled(*rows_of(200, 30), seed=0)
    assert np.bincount(codes).tolist() == [200, 200]
    assert len(np.unique(rows, axis=0)) == 400
    assert (rows // 10 == codes[:, None]).all()


def test_many_classes_meet_at_the_median_and_a_single_row_stays_single():
    matrix, codes = rows_of(500, 90, 50, 2, 1)
    assert np.bincount(undersampled(matrix, codes, seed=0)[1]).tolist() == [50, 50, 50, 2, 1]
    assert np.bincount(oversampled(matrix, codes, seed=0)[1]).tolist() == [500, 90, 50, 50, 1]
