"""Decides on validation rows whether context and networks earn their cost."""

import logging
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from wardwatch.learning.context.plan import ContextPlan
from wardwatch.learning.detector.design import Design
from wardwatch.learning.detector.known import Selection, Trial, log_loss, select, try_trees
from wardwatch.learning.detector.rows import FOLDS, Rows

log = logging.getLogger(__name__)

# A small table is validated on more folds, until this many rows have been. Fewer will do where a
# false-alarm rate, and not these rows, sets the threshold.
VALIDATED_ROWS, VALIDATED_ROWS_WITH_RATE = 20_000, 2500
VALIDATED_ROWS_A_SECOND = 100  # of a time budget
# Context ties answers to the order of rows, and a network is slow to score. Each must cut the loss this much.
CONTEXT_GAIN, NETWORK_GAIN = 0.2, 0.1
SMALLEST_GAIN = 0.002  # in log loss; below it, a gain rests on a handful of rows


def _earns(part: str, gain: float, richer: Selection, usual: Selection, attack: np.ndarray) -> bool:
    with_it = log_loss(richer.margins, attack)
    without = log_loss(np.where(np.isnan(richer.margins), np.nan, usual.margins), attack)
    kept = without - with_it > max(gain * without, SMALLEST_GAIN)
    verdict = "Keeping" if kept else "Leaving out"
    log.info("%s %s: the validation loss is %.4f with, %.4f without.", verdict, part, with_it, without)
    return kept


def _try_networks(plan: ContextPlan, rows: Rows, fold: int, design: Design) -> list[Trial]:
    from wardwatch.learning.detector.networks import train_network

    tested, trials = rows.folds == fold, []
    training = rows.where(~tested)
    for name in design.networks if 0 < training.attack.sum() < len(training) else ():
        member = train_network(
            name, plan, training.columns, training.attack, design.seed, design.deadline(0.7)
        )
        if member is None:
            log.info("The time budget leaves no room to try %s.", name)
            continue
        margins = np.full(len(rows), np.nan)
        margins[tested] = member.margins(rows.where(tested).columns)
        trials.append(Trial(name, margins, member))
    return trials


def choose_members(
    plan: ContextPlan, rows: Rows, design: Design, rows_for: Callable[[ContextPlan], Rows] | None = None
) -> tuple[ContextPlan, Rows, Selection]:
    """The plan and rows cut down to the context that is worth having, and the members that read them."""
    log.info("Validating the supervised members.")
    wanted = VALIDATED_ROWS_WITH_RATE if design.false_alarm_rate else VALIDATED_ROWS
    wanted = int(min(wanted, design.seconds * VALIDATED_ROWS_A_SECOND)) + 1
    folds = np.unique(rows.folds)[: int(np.ceil(FOLDS * wanted / len(rows)))].tolist()
    plain, attack = replace(plan, features=[]), rows.attack
    own = rows.first_columns(len(plain.names))
    trials = try_trees(own, folds, design.grower(plan, 0.25 if plan.features else 0.4))
    selection = select(trials, attack)
    if plan.features:
        informed_trials = try_trees(rows, folds, design.grower(plan, 0.45))
        informed = select(informed_trials, attack)
        if _earns("context", CONTEXT_GAIN, informed, selection, attack):
            trials, selection = informed_trials, informed
        else:
            plan, rows = plain, own
    if design.networks and rows_for:
        from wardwatch.learning.detector.networks import with_windows

        windowed = rows_for(with_windows(plan))
        if networks := _try_networks(plan, windowed, folds[0], design):
            wider = select(trials + networks, attack)
            if _earns(", ".join(trial.name for trial in networks), NETWORK_GAIN, wider, selection, attack):
                return with_windows(plan), windowed, wider
    return plan, rows, selection
