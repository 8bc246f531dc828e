import numpy as np
import pytest

from wardwatch.learning.selection.mutual_information import MutualInformationSelector


def test_a_copy_of_a_fair_label_scores_one_bit_and_an_identifier_almost_nothing():
    numbers = np.arange(4000)
    rows = np.column_stack([numbers, numbers % 2, numbers // 2 % 2])
    selector = MutualInformationSelector(count=1).fit(rows, numbers % 2)
    assert selector.scores_ == pytest.approx([0, np.log(2), 0], abs=0.005)
    assert selector.get_support(indices=True).tolist() == [1]
