"""When a baseline no longer fits the traffic."""

from typing import NamedTuple

import polars as pl

from wardwatch.baseline.baseline import Baseline
from wardwatch.baseline.surprise import NEW_PEER

_LEAST_SHARE, _LEAST_HOURS = 0.25, 24


class ScoredHour(NamedTuple):
    hour: int  # since 1970
    active: int  # devices
    unusual: int  # those of them that showed a sign
    usual_share: float  # of such hours while the baseline was learned


def scored_hours(scored: pl.DataFrame, active: pl.DataFrame, baseline: Baseline) -> list[ScoredHour]:
    usual_share = sum(score >= NEW_PEER for score in baseline.trial_scores) / max(baseline.trial_hours, 1)
    unusual = dict(
        scored.filter(pl.col("score") >= NEW_PEER).group_by("hour").agg(pl.col("device").n_unique()).rows()
    )
    counts = active.group_by("hour").len().sort("hour").rows()
    return [ScoredHour(hour, count, unusual.get(hour, 0), usual_share) for hour, count in counts]


def drift_warning(hours: list[ScoredHour]) -> str | None:
    active = sum(one.active for one in hours)
    if active < _LEAST_HOURS:
        return None
    share, usual_share = sum(one.unusual for one in hours) / active, hours[0].usual_share
    if share < drifting_from(usual_share):
        return None
    return (
        f"{share:.0%} of the devices' active hours differ from the baseline, against {usual_share:.0%} while it "
        "was learned; once you have reviewed the incidents, run `wardwatch learn` again"
    )


def drifting_from(usual_share: float) -> float:
    """The share of active hours with a sign at which to learn again, given their share during learning."""
    return max(_LEAST_SHARE, 2 * usual_share)
