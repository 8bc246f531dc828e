"""Learns the cascade's first stage: how far a few trees can be trusted to answer as all of them would."""

import numpy as np
from sklearn.isotonic import IsotonicRegression

from wardwatch.learning.detector.cascade import Screen
from wardwatch.learning.detector.contrast import contrast_forest
from wardwatch.learning.detector.rows import Rows
from wardwatch.learning.detector.vote import Vote
from wardwatch.learning.growing import Grower

ROUNDS, RATE = 16, 0.5
SETTINGS = {"learning_rate": RATE, "lambda_l2": 1.0, "max_delta_step": 2.0}
FEWEST_ROWS = 10_000  # so that the fold which sets the limits is large enough to show a slip
# A settled row must be this far from the threshold in the full vote, in log-odds...
CLEARANCE = 1.0
# ...but for this share of the settled rows.
SLIPS = 0.0005
# Rows more novel than most normal ones always get the full vote.
NOVELTY_SHARE = 0.85
SURE = 3.0  # the least log-odds, either way, at which the cheap trees may settle a row
CURVE_POINTS = 32


def _safe_limit(cheap: np.ndarray, unclear: np.ndarray) -> float:
    """The highest cheap score below which nearly every row is clear, less a step for caution."""
    order = np.argsort(cheap, stable=True)
    safe = np.flatnonzero(np.cumsum(unclear[order]) <= SLIPS * np.arange(1, len(order) + 1))
    return float(cheap[order[int(0.98 * safe[-1])]]) if len(safe) else -np.inf


def learn_screen(rows: Rows, vote: Vote, threshold: float, grower: Grower) -> Screen | None:
    """A screen, if one would settle most rows. Its trees learn from four folds, and its limits from the fifth."""
    learning, checked = rows.where(rows.folds != 0), rows.where(rows.folds == 0)
    if len(rows) < FEWEST_ROWS or checked.attack.all() or learning.attack.all():
        return None
    full = vote.margins(checked.columns)
    known = grower.forest(learning.columns, learning.attack, SETTINGS, ROUNDS)
    cheap, usual = known.margins(checked.columns), np.ones(len(checked), bool)
    contrast, novelty_below = None, np.inf
    if vote.unseen:
        contrast = contrast_forest(learning.where(~learning.attack).columns, grower, ROUNDS, RATE)
        novel = contrast.margins(checked.columns)
        novelty_below = float(np.quantile(novel[~checked.attack], NOVELTY_SHARE)) + 1e-6
        usual = novel < novelty_below
    normal_below = min(_safe_limit(cheap[usual], full[usual] > threshold - CLEARANCE) + 1e-6, -SURE)
    attack_above = max(-_safe_limit(-cheap, full < threshold + CLEARANCE) - 1e-6, SURE)

    curves = []
    for settled, edge, bounds in (
        (usual & (cheap < normal_below), normal_below, {"y_max": threshold - CLEARANCE}),
        (cheap > attack_above, attack_above, {"y_min": threshold + CLEARANCE}),
    ):
        if not settled.any():
            return None
        points = np.unique(np.r_[np.quantile(cheap[settled], np.linspace(0, 1, CURVE_POINTS)), edge])
        curve = IsotonicRegression(out_of_bounds="clip", **bounds).fit(cheap[settled], full[settled])
        curves.append([points, curve.predict(points)])
    screen = Screen(
        known, contrast, normal_below, novelty_below, attack_above, *np.concatenate(curves, axis=1)
    )
    return screen if len(screen.settle(checked.columns)[1]) < len(checked) / 2 else None
