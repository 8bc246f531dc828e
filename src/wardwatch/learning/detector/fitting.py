"""Builds the cascade around its supervised members, and keeps each part to the rows that it may see."""

import logging
from collections.abc import Callable
from typing import Any

import numpy as np

from wardwatch.learning.context.plan import ContextPlan
from wardwatch.learning.detector.cascade import Cascade
from wardwatch.learning.detector.design import Design
from wardwatch.learning.detector.naming import learn_naming
from wardwatch.learning.detector.rows import FOLDS, Rows
from wardwatch.learning.detector.screen import learn_screen
from wardwatch.learning.detector.unseen import learn_unseen
from wardwatch.learning.detector.vote import KnownVote, UnseenVote, Vote
from wardwatch.learning.growing import Grower
from wardwatch.learning.scoring import threshold_for_rate, warn_if_unmeasurable

log = logging.getLogger(__name__)

NORMAL_ONLY_RATE = 0.01
# Enough normal rows are held out to expect this many false alarms among them, within these shares.
MEASURED_ALARMS, HELD_OUT_SHARES = 10, (1 / FOLDS, 1 / 3)
# F1 counts a row this near the threshold, in log-odds, partly on each side, so one row cannot move it far.
SOFTNESS = 1.0


def best_f1_threshold(margins: np.ndarray, attack: np.ndarray) -> float:
    """The threshold with the highest F1; of those within half a row of it, the nearest to even odds."""
    thresholds = np.linspace(-10, 10, 201)
    flagged = [((margins - threshold) / (2 * SOFTNESS) + 0.5).clip(0, 1) for threshold in thresholds]
    f1 = np.array([2 * share[attack].sum() / max(share.sum() + attack.sum(), 1) for share in flagged])
    best = thresholds[f1 >= f1.max() - 0.25 / max(attack.sum(), 1)]
    return float(best[np.abs(best).argmin()])


def held_out_normal(rows: Rows, rate: float | None) -> np.ndarray:
    normal = ~rows.attack
    share = np.clip(MEASURED_ALARMS / (rate * normal.sum()), *HELD_OUT_SHARES) if rate else HELD_OUT_SHARES[0]
    return normal & (rows.places <= max(share, rows.places[normal].min()))


def _budget_threshold(vote: Vote, rows: Rows, held_out: np.ndarray, rate: float) -> float:
    """Held-out runs of rows can miss a short burst of hard normal rows, so the rate must hold on all rows too."""
    margins = vote.margins(rows.where(~rows.attack).columns)
    return max(threshold_for_rate(margins[held_out[~rows.attack]], rate), threshold_for_rate(margins, rate))


def _unseen(plan: ContextPlan, rows: Rows, held_out: np.ndarray, grower: Grower) -> UnseenVote:
    own = rows.first_columns(len(plan.encoding.names))
    return learn_unseen(own.where(~held_out), own.where(held_out), grower)


def fit_normal_only(plan: ContextPlan, rows: Rows, design: Design) -> Cascade:
    rate = design.false_alarm_rate or NORMAL_ONLY_RATE
    held_out = held_out_normal(rows, rate)
    if design.false_alarm_rate:
        warn_if_unmeasurable(rate, int(held_out.sum()))
    vote = Vote(None, _unseen(plan, rows, held_out, design.grower(plan, 0.9)))
    return Cascade(plan, vote, _budget_threshold(vote, rows, held_out, rate), None, None)


def fit_cascade(
    plan: ContextPlan,
    rows: Rows,
    design: Design,
    grow: Callable[[Rows, Grower], KnownVote],
    margins: np.ndarray,
) -> Cascade:
    """`grow` makes the known vote, and `margins` is how such a vote did on rows held out from it."""
    log.info("Growing the members.")
    rate, grower = design.false_alarm_rate, design.grower(plan, 0.9)
    held_out, validated = held_out_normal(rows, rate), ~np.isnan(margins)
    jobs: list[Callable[[], Any]] = [
        lambda: _unseen(plan, rows, held_out, grower) if design.novelty else None,
        # A false-alarm rate is measured on normal rows that no member has seen.
        lambda: grow(rows.where(~held_out) if rate else rows, grower),
        lambda: learn_naming(rows.where(rows.attack), len(plan.encoding.names), grower),
    ]
    unseen, known, naming = grower.side_by_side(lambda job: job(), jobs)
    vote = Vote(known, unseen)
    if rate:
        warn_if_unmeasurable(rate, int(held_out.sum()))
        threshold = _budget_threshold(vote, rows, held_out, rate)
    else:
        checked, margins = rows.where(validated), margins[validated]
        if unseen:
            # The unseen vote was fitted on all but the held-out normal rows, so only their share of it is fair.
            margins = np.where(
                held_out[validated], np.logaddexp(margins, unseen.margins(checked.columns)), margins
            )
        threshold = best_f1_threshold(margins, checked.attack)
    # With context, computing it costs more than the trees do, and a screen would save little.
    screened = design.cascade and not plan.features
    return Cascade(
        plan, vote, threshold, learn_screen(rows, vote, threshold, grower) if screened else None, naming
    )
