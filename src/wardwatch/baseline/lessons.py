"""What a verdict of false alarm teaches: that one device's dealings with one peer on one service are usual."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl

from wardwatch.baseline.habits import USUAL
from wardwatch.incidents.incident import HEADROOM

_MARK = "relation "
_AMOUNTS = [name.removeprefix("usual_") for name in USUAL]
_KEY = ("client", "server", "service")


def with_relation(rows: pl.DataFrame) -> pl.DataFrame:
    """Names both ends the same from either side. A cloud service goes by its domain, where it has one."""
    device = pl.col("device").cast(pl.String)
    party = pl.when("inside").then(pl.col("party")).otherwise("peer").cast(pl.String)
    return rows.with_columns(
        client=pl.when("outgoing").then(device).otherwise(party),
        server=pl.when("outgoing").then(party).otherwise(device),
    )


def lesson_of(relation: Mapping[str, Any]) -> str:
    """As text, for an incident to carry."""
    return _MARK + json.dumps({name: relation[name] for name in (*_KEY, "outgoing", "domain", *_AMOUNTS)})


def without_lessons(rows: pl.DataFrame, relations: Iterable[str]) -> pl.DataFrame:
    """Drops the rows of taught relations, unless they go far beyond what was judged."""
    lessons = [json.loads(text.removeprefix(_MARK)) for text in relations if text.startswith(_MARK)]
    if not lessons:
        return rows
    schema = dict.fromkeys(("client", "server", "domain"), pl.String) | {
        "service": pl.Int32,
        "outgoing": pl.Boolean,
    }
    taught = pl.DataFrame(lessons, schema | dict.fromkeys(_AMOUNTS, pl.Int64))
    rows = with_relation(rows).with_row_index()
    by_name = rows.filter("outgoing", ~pl.col("inside")).join(
        taught, on=("client", "domain", "service"), suffix="_taught"
    )
    matches = pl.concat([rows.join(taught, on=_KEY, suffix="_taught"), by_name], how="diagonal")
    same_side = pl.col("outgoing") == pl.col("outgoing_taught")
    far_beyond = pl.any_horizontal(
        pl.col(name) >= HEADROOM * pl.col(f"{name}_taught").clip(1) for name in _AMOUNTS
    )
    grown = (same_side & far_beyond & (pl.col("volume") + pl.col("rate") > 0)).fill_null(False)
    within_lesson = (
        matches.group_by("index")
        .agg(beyond=grown.any() & ~(same_side & ~grown).any())
        .filter(~pl.col("beyond"))
    )
    return rows.join(within_lesson, on="index", how="anti").drop("index", "client", "server")
