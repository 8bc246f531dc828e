from collections import OrderedDict

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from wardwatch.learning.context.memory import GroupMemory, Kind


def features(*specs):
    return np.array(specs, np.int64)


def test_features_counted_by_hand_for_two_interleaved_groups():
    keys, times = np.array([1, 2, 1, 1, 2]), np.array([0, 0, 1, 1, 0.0])
    signals = np.array([[1, 10, 4, np.nan, 30]], np.float32)
    wanted = features((0, Kind.STEP, 1), (0, Kind.MEAN, 3), (1, Kind.MEAN, 1))
    step, mean, gap = GroupMemory(1).advance(keys, times, signals, wanted)
    assert step.tolist() == [0, 0, 3, 0, 20]
    assert mean.tolist() == [1, 10, 2.5, 3, 20]
    np.testing.assert_allclose(gap, [0, 0, np.log(1001), 0, 0], rtol=1e-6)


def test_the_usual_level_outlasts_a_short_burst():
    signals = np.array([[1] * 200 + [5] * 10], np.float32)
    lowest = GroupMemory(1).advance(np.zeros(210), np.zeros(210), signals, features((0, Kind.LOWEST, 6)))[0]
    assert lowest[204] <= 0
    assert 3.9 < lowest[209] <= 4


@given(st.lists(st.integers(0, 40), max_size=150))
def test_the_group_silent_longest_is_forgotten(keys):
    remembered, steps, forgotten = OrderedDict(), [], 0
    for row, key in enumerate(keys):
        steps.append(row - remembered.pop(key, row))
        remembered[key] = row
        if len(remembered) > 4:
            remembered.popitem(last=False)
            forgotten += 1
    memory, rows = GroupMemory(1, max_groups=4), np.arange(len(keys), dtype=np.float32)
    assert memory.advance(np.array(keys), rows, rows[None], features((0, Kind.STEP, 1)))[0].tolist() == steps
    assert memory.forgotten == forgotten
