"""One small tree for each column, which adds to a row's novelty when its value is outside all that was seen.

Learned trees cannot tell a value just outside the range from one a hundred times beyond it.
"""

from typing import Any

import numpy as np

from wardwatch.learning.context.plan import MISSING_CATEGORY, MISSING_NUMBER
from wardwatch.learning.encoding import LARGEST
from wardwatch.learning.forest import Forest
from wardwatch.learning.growing import Grower

# A fence stands this many steps outside the range, a step being half its width, and adds this much surprise.
NEAR_STEPS, NEAR = 1, 3.0
FAR_STEPS, FAR = 20, 10.0
MOST_CROSSING = 0.002  # the share of held-out normal rows that may cross a fence


def beyond(values: np.ndarray, steps: int) -> tuple[float, float]:
    """The values this many steps below and above the finite ones. Below, positive values stay positive."""
    finite = values[np.abs(values) < np.float32(LARGEST)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    step = max(high - low, abs(high) / 5) / 2 or 1.0
    return low / (steps + 1) if low > 0 else low - steps * step, high + steps * step


def _ladder(column: int, tests: list[Any], values: list[float]) -> dict[str, Any]:
    """A tree that gives `values[i]` for the first test that a row passes, and the last value for none."""
    tree: dict[str, Any] = {"leaf_value": values[-1]}
    for test, value in zip(reversed(tests), reversed(values[:-1]), strict=True):
        node = {"split_feature": column, "threshold": test, "internal_value": 0.0}
        tree = {**node, "left_child": {"leaf_value": value}, "right_child": tree}
    return tree


def _fence(column: int, values: np.ndarray, grower: Grower) -> dict[str, Any]:
    if column in grower.categorical:
        seen = np.union1d(values.astype(int), [MISSING_CATEGORY])
        return _ladder(column, ["||".join(map(str, seen))], [0.0, NEAR])
    (near_low, near_high), (far_low, far_high) = beyond(values, NEAR_STEPS), beyond(values, FAR_STEPS)
    near = 0.0 if column in grower.wandering else NEAR
    # A missing value is no evidence, and nor is infinity: tools write it for a rate over no time.
    tests = [0.75 * MISSING_NUMBER, far_low, near_low, near_high, far_high, LARGEST / 2]
    return _ladder(column, tests, [0.0, FAR, near, 0.0, near, FAR, 0.0])


def sound_fences(columns: np.ndarray, held_out: np.ndarray, grower: Grower) -> Forest:
    """Fences around these normal rows; none if other normal rows cross them too often to mean anything."""
    forest = Forest.from_trees(fences(columns, grower))
    crossing = np.count_nonzero(forest.margins(held_out))
    return forest if crossing <= max(1, MOST_CROSSING * held_out.shape[1]) else Forest.from_trees([])


def fences(columns: np.ndarray, grower: Grower) -> list[dict[str, Any]]:
    return [_fence(column, values, grower) for column, values in enumerate(columns)]
