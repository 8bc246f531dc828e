"""Groups scored hours into the cases that become findings."""

from typing import Any

import polars as pl

from wardwatch.baseline.habits import USUAL
from wardwatch.baseline.lessons import with_relation
from wardwatch.baseline.surprise import FAINT, NEW_PEER, SIGNS

MAX_CASES, MAX_RELATIONS = 1000, 50
Relation = dict[str, Any]
_KINDS = ("beacon", "exfiltration", "flood", "anomaly")  # the most telling first


def cases_in(rows: pl.DataFrame, threshold: float) -> list[list[Relation]]:
    """The relations of each finding. An hour that is well on the way to an alarm makes a notice."""
    hour, pair = ("device", "hour"), ("source", "target")
    without_model = pl.col("score") - pl.col("unlike").max().over(hour)
    rows = rows.filter((pl.col("score") >= threshold) | (without_model >= NEW_PEER - FAINT / 10))
    rows = rows.filter(
        pl.col("weight") >= pl.col("weight").max().over(hour).clip(upper_bound=threshold) / 2.5
    )
    kind = (
        pl.when(
            pl.col("volume") > pl.max_horizontal("rate", "channel"),
            ~pl.col("inside") | (pl.col("new_peer") > 0),
        )
        .then(_KINDS.index("exfiltration"))
        .when(pl.col("channel") > 0)
        .then(_KINDS.index("beacon"))
        .when(pl.col("rate") > 0, pl.col("peak_publishes") > 3 * pl.col("usual_peak_publishes"))
        .then(_KINDS.index("flood"))
        .otherwise(_KINDS.index("anomaly"))
    )
    rows = with_relation(rows).with_columns(
        source=pl.when("outgoing").then("address").otherwise("peer"),
        target=pl.when("outgoing").then("peer").otherwise("address"),
        # Whoever calls is the subject, if it is a device. Strangers who call one device make one incident.
        subject=pl.when(~pl.col("outgoing") & pl.col("peer_device").is_not_null())
        .then("peer")
        .otherwise("address"),
        kind=kind,
    )
    # What has no name of its own joins whatever else its subject did in that hour.
    unnamed, beside = pl.col("kind") == _KINDS.index("anomaly"), pl.col("kind").min().over("subject", "hour")
    rows = rows.with_columns(pl.col("kind").min().over(pair)).with_columns(
        pl.when(unnamed).then(beside).otherwise("kind").alias("kind")
    )
    rows = rows.with_columns(
        pl.col("kind").min().over(pair).replace_strict(dict(enumerate(_KINDS))),
        alarming=(pl.col("score") >= threshold).any().over(pair),
    )
    rows = rows.filter(pl.col("alarming") | ~pl.col("alarming").any().over("subject", "kind"))
    relations = _summed(rows).sort(
        "weight", "outgoing", "last", "peer", "service", "address", descending=True
    )
    relations = relations.filter(pl.int_range(pl.len()).over("subject", "kind") < MAX_RELATIONS)
    cases: dict[tuple[int, str], list[Relation]] = {}
    for relation in relations.iter_rows(named=True):
        cases.setdefault((relation["subject"], relation["kind"]), []).append(relation)
    return sorted(cases.values(), key=lambda case: not case[0]["alarming"])[:MAX_CASES]


def _summed(rows: pl.DataFrame) -> pl.DataFrame:
    """One row for each relation of a case, with the most that any of its hours showed, and its totals."""
    amounts = [*USUAL, *(name.removeprefix("usual_") for name in USUAL)]
    relation = ("subject", "kind", "alarming", "address", "peer", "service", "outgoing")
    return rows.group_by(relation).agg(
        pl.col("source", "target", "client", "server").first(),
        pl.col(*SIGNS, *amounts, "weight", "score", "last", "domain").max(),
        pl.col("first", "hour").min(),
        pl.col("flagged").sum(),
        pl.col("flows", "sent").sum().name.prefix("total_"),
        labels=pl.col("label").drop_nulls().unique().sort(),
    )
