"""Updates a fitted detector from newly labelled rows, without forgetting, and only for the better."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from wardwatch.learning.context.plan import ContextPlan
from wardwatch.learning.detector.cascade import Cascade
from wardwatch.learning.detector.choosing import choose_members
from wardwatch.learning.detector.design import Design
from wardwatch.learning.detector.fitting import NORMAL_ONLY_RATE, fit_cascade, fit_normal_only
from wardwatch.learning.detector.rows import FOLDS, Rows
from wardwatch.learning.detector.vote import KnownVote, Member
from wardwatch.learning.growing import Grower

CORRECTION = {"learning_rate": 0.3, "lambda_l2": 1.0, "max_delta_step": 2.0, "min_child_samples": 2}
CORRECTION_ROUNDS = 40
# The old model was fitted on the remembered rows and is flattered by them, so this share of them may slip.
TOLERANCE = 0.005


@dataclass(frozen=True)
class Update:
    """Mistakes on held-out rows, old and new together, and whether the update replaced the model."""

    adopted: bool
    held_out_rows: int
    mistakes_before: int
    mistakes_after: int
    old_attacks_lost: int = 0


class _Mistakes(NamedTuple):
    old_misses: int
    old_alarms: int
    new_misses: int  # a new attack row under the wrong name counts too
    new_alarms: int


def _mistakes(cascade: Cascade, rows: Rows, remembered: np.ndarray, rate: float) -> _Mistakes:
    codes = cascade.judge(rows.columns).codes

    def alarms(normal: np.ndarray) -> int:
        """Those beyond what the false-alarm rate allows, give or take two standard deviations."""
        expected = rate * normal.sum()
        return max(int(np.count_nonzero(codes[normal]) - int(expected + 2 * np.sqrt(expected))), 0)

    return _Mistakes(
        int((remembered & rows.attack & (codes == 0)).sum()),
        alarms(remembered & ~rows.attack),
        int((~remembered & rows.attack & (codes != rows.codes)).sum()),
        alarms(~remembered & ~rows.attack),
    )


def _corrected(cascade: Cascade, plan: ContextPlan, rows: Rows, design: Design) -> Cascade:
    """Keep the supervised members, and add trees that learn only their mistakes."""
    known = cascade.vote.known
    if not rows.attack.any():
        return fit_normal_only(plan, rows, design)
    if known is None:
        plan, rows, selection = choose_members(plan, rows, design)
        return fit_cascade(plan, rows, design, selection.grow, selection.margins)

    def grow(learning: Rows, grower: Grower) -> KnownVote:
        start = known.margins(learning.columns)
        correction = grower.forest(
            learning.columns, learning.attack, CORRECTION, CORRECTION_ROUNDS, start=start
        )
        return replace(known, corrections=[*known.corrections, Member("correction", correction, 1.0)])

    tested = rows.folds == rows.folds.min()
    trial = grow(rows if tested.all() else rows.where(~tested), design.grower(plan, 0.3))
    return fit_cascade(plan, rows, design, grow, np.where(tested, trial.margins(rows.columns), np.nan))


def update(
    cascade: Cascade, plan: ContextPlan, old: Rows, new: Rows, design: Design
) -> tuple[Cascade, Update]:
    """`old` are rows remembered from training. The last fold of both judges the update, and is not learned."""
    rows = old.joined(new)
    judging = rows.folds == FOLDS - 1
    candidate = _corrected(cascade, plan, rows.where(~judging), design)
    judged, remembered = rows.where(judging), (np.arange(len(rows)) < len(old))[judging]
    rate = design.false_alarm_rate or (NORMAL_ONLY_RATE if candidate.vote.known is None else 0)
    before, after = (_mistakes(c, judged, remembered, rate) for c in (cascade, candidate))
    lost = max(after.old_misses - before.old_misses, 0)
    adopted = (
        sum(after) <= sum(before)
        and lost <= TOLERANCE * (remembered & judged.attack).sum()
        and after.old_alarms - before.old_alarms <= TOLERANCE * (remembered & ~judged.attack).sum()
    )
    return candidate if adopted else cascade, Update(
        bool(adopted), len(judged), sum(before), sum(after), lost
    )
