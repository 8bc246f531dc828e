"""Learns to name the class of a flagged row, and to tell when it is like no known class."""

import numpy as np

from wardwatch.learning.detector.cascade import Naming
from wardwatch.learning.detector.contrast import contrast_forest
from wardwatch.learning.detector.rows import Rows, capped
from wardwatch.learning.growing import Grower

SETTINGS = {"learning_rate": 0.15, "feature_fraction_bynode": 0.5, "lambda_l2": 1.0, "max_bin": 1023}
ROUNDS = 60
MOST_ROWS = 60_000
# Rare classes are favoured by these powers of their size: in the rows' weights, and again in the final choice.
WEIGHT_POWER, CHOICE_POWER = -0.5, -0.2
STRANGENESS_ROUNDS, STRANGENESS_RATE = 16, 0.5
# This share of held-out attack rows counts as strange.
STRANGE_SHARE = 0.002


def learn_naming(attacks: Rows, own_width: int, grower: Grower) -> Naming:
    """Strangeness reads only the rows' own columns, which are the first `own_width`."""
    attacks = attacks.where(capped(attacks.codes, MOST_ROWS, grower.seed))
    classes, kinds, counts = np.unique(attacks.codes, return_inverse=True, return_counts=True)
    forest, weights = None, counts[kinds] ** WEIGHT_POWER
    if len(classes) > 1:
        forest = grower.forest(attacks.columns, kinds, SETTINGS, ROUNDS, weights=weights / weights.mean())

    attacks, held_out = attacks.first_columns(own_width), attacks.folds == 0
    strangeness = contrast_forest(
        attacks.where(~held_out | held_out.all()).columns, grower, STRANGENESS_ROUNDS, STRANGENESS_RATE
    )
    margins = strangeness.margins(attacks.where(held_out | ~held_out.any()).columns)
    strange_above = float(max(np.quantile(margins, 1 - STRANGE_SHARE), 0))
    return Naming(classes, forest, CHOICE_POWER * np.log(counts), strangeness, strange_above)
