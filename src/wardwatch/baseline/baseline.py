"""A site's baseline: its devices' habits, and how often they departed from them while they were learned."""

from dataclasses import dataclass

import polars as pl

from wardwatch.baseline import surprise
from wardwatch.baseline.habits import Habits, habits_of
from wardwatch.baseline.roster import Roster
from wardwatch.baseline.silence import active_slots, silences
from wardwatch.baseline.unlike import with_unlike

_HOURS_TO_TELL_RARITY = 6
_IN_TRIAL = pl.col("hour").rank("dense").over("device") > (pl.col("hour").n_unique().over("device") + 1) // 2
_DISCOUNTED = ("new_peer", "new_service")


@dataclass(frozen=True)
class Baseline:
    roster: Roster
    habits: Habits
    rarity: pl.DataFrame  # device, and the most that each discounted sign may weigh
    usual_evidence: pl.DataFrame  # device, evidence
    longest_silence: pl.DataFrame  # device, length in slots; a null device is the sensor
    trial_scores: list[float]  # of the hours that showed any sign in the trial
    trial_hours: int

    def threshold(self, budget: float) -> float:
        return surprise.threshold_for(budget, self.trial_scores, self.trial_hours / 24)

    def scored(self, suspects: pl.DataFrame, flagged: pl.DataFrame | None) -> pl.DataFrame:
        return _scored(suspects, flagged, self.rarity, self.usual_evidence)


def learn_baseline(
    rows: pl.DataFrame, roster: Roster, kinds: pl.DataFrame, flagged: pl.DataFrame | None
) -> Baseline:
    """From hours with their parties, and the hours in which a model flagged ordinary flows that it had not seen.

    In a trial, the later half of each device's hours is scored against the habits of the earlier half.
    """
    rows = rows.with_columns(in_trial=_IN_TRIAL)
    trial = rows.filter("in_trial")
    suspects = surprise.with_signs(trial, habits_of(rows.filter(~pl.col("in_trial"))).lent(kinds))
    hours = trial.group_by("device").agg(hours=pl.col("hour").n_unique())
    # What was new in the trial's first hours would have been learned by its last, so only that first hour counts.
    first_hour = pl.col("hour") == pl.col("hour").min().over("device", "party", "service", "outgoing")
    suspects = suspects.filter(first_hour | (pl.col("volume") + pl.col("rate") > 0))
    rarity = _rarity(suspects, hours)
    usual = pl.DataFrame(schema={"device": pl.UInt128, "evidence": pl.Int64})
    if flagged is not None:
        usual = (
            flagged.group_by("device", "hour")
            .agg(pl.col("evidence").sum())
            .group_by("device")
            .agg(pl.col("evidence").max())
        )
    scores = _scored(suspects, flagged, rarity, usual).group_by("device", "hour").agg(pl.col("score").max())
    devices, sensor = silences(active_slots(rows))
    longest = pl.concat([devices, sensor], how="diagonal").group_by("device").agg(pl.col("length").max())
    highest = scores["score"].sort(descending=True).to_list()
    return Baseline(
        roster, habits_of(rows).lent(kinds), rarity, usual, longest, highest, int(hours["hours"].sum())
    )


def _scored(
    suspects: pl.DataFrame, flagged: pl.DataFrame | None, rarity: pl.DataFrame, usual: pl.DataFrame
) -> pl.DataFrame:
    rows = surprise.with_channels(suspects).with_columns(
        flagged=pl.lit(0, pl.Int64), label=pl.lit(None, pl.String)
    )
    if flagged is not None:
        rows = pl.concat([rows, with_unlike(flagged, usual)], how="diagonal_relaxed")
    return surprise.with_scores(rows.with_columns(pl.col(surprise.SIGNS).fill_null(0)), rarity)


def _rarity(suspects: pl.DataFrame, hours: pl.DataFrame) -> pl.DataFrame:
    """A workstation meets new peers every hour, so for it that is no sign. Once is not yet a habit."""
    counts = suspects.group_by("device").agg(
        pl.col("hour").filter(pl.col(sign) > surprise.FAINT).n_unique().alias(sign) for sign in _DISCOUNTED
    )
    counts = counts.join(hours.filter(pl.col("hours") >= _HOURS_TO_TELL_RARITY), on="device")
    rarities = (
        pl.when(pl.col(sign) > 1).then((pl.col("hours") / pl.col(sign)).log()).alias(sign)
        for sign in _DISCOUNTED
    )
    return counts.select("device", *rarities)
