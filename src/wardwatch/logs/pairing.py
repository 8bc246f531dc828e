"""Joins one-way records, as NetFlow has them, into two-way flows."""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from wardwatch.capture.packets import SECOND
from wardwatch.grouping import NONE, key_of, number_groups
from wardwatch.kernels import Table, kernel
from wardwatch.logs.harvest import Harvest, joined, optional

JOINED = "joined_to_its_flow"
# A record joins the flow before it if it begins soon after that ended. Some logs have only whole seconds.
_SILENCE = 3 * SECOND
_HORIZON = 30 * SECOND  # from the flow's start
_MOST_WAITING = 300_000
_SUMS = ("packets", "bytes", "ip_bytes")


def paired(batches: Iterable[pl.DataFrame], harvest: Harvest) -> Iterator[pl.DataFrame]:
    """Records in order, from records in order."""
    waiting: list[pl.DataFrame] = []
    for batch in batches:
        records, waiting = joined([*waiting, batch]), []
        if "one_way" not in records.columns:
            yield records
            continue
        heads = _heads(records)
        complete = records["at"].search_sorted(records["at"][-1] - _HORIZON)
        is_done = heads < max(complete, records.height - _MOST_WAITING)
        waiting = [records.filter(~is_done)]
        if is_done.any():
            yield _merged(records.filter(is_done), heads[is_done], harvest)
    if waiting and waiting[0].height:
        yield _merged(waiting[0], _heads(waiting[0]), harvest)


def turned(records: pl.DataFrame, where: pl.Expr | pl.Series) -> pl.DataFrame:
    """With source and destination changed over in some rows."""
    opposites = {
        name: ("dst" if name[0] == "s" else "src") + name[3:]
        for name in records.columns
        if name[:4] in ("src_", "dst_")
    }
    records = records.with_columns(
        pl.lit(None, records.schema[name]).alias(other)
        for name, other in opposites.items()
        if other not in opposites
    )
    opposites |= {other: name for name, other in opposites.items()}
    return records.with_columns(
        pl.when(where).then(other).otherwise(name).alias(name) for name, other in opposites.items()
    )


def _heads(records: pl.DataFrame) -> Table:
    """For each record, the row of the first record of its flow."""
    source, destination = (key_of(f"{end}_high", f"{end}_low", f"{end}_port") for end in ("src", "dst"))
    rows = records.select(
        "at",
        key=pl.when("one_way")
        .then((source + destination).hash() ^ key_of("protocol"))
        .otherwise(pl.int_range(pl.len()).hash()),
        end=pl.col("at") + (optional(records, "end") - pl.col("start")).fill_null(0),
    )
    heads, times = (
        np.empty(rows.height, np.int64),
        [rows[name].to_numpy(writable=True) for name in ("at", "end")],
    )
    _find_heads(number_groups(rows["key"])[1], times[0], times[1], heads)
    return heads


@kernel
def _find_heads(previous: Table, starts: Table, ends: Table, heads: Table) -> None:
    for row in range(len(heads)):
        head = heads[previous[row]] if previous[row] != NONE else row
        joins = starts[row] <= min(ends[head] + _SILENCE, starts[head] + _HORIZON)
        heads[row] = head if joins else row
        ends[heads[row]] = max(ends[heads[row]], ends[row])


def _merged(records: pl.DataFrame, heads: Table, harvest: Harvest) -> pl.DataFrame:
    _, firsts, groups = np.unique(heads, return_index=True, return_inverse=True)
    harvest.skip(JOINED, records.height - len(firsts))
    sender = records.select(key_of("src_high", "src_low", "src_port")).to_series()
    records = turned(records, sender != sender[firsts[groups]])
    one_way, columns = pl.col("one_way").fill_null(False), set(records.columns)
    totals = [pl.col("end").max()] if "end" in columns else []
    silent = []
    for side, other in (("src", "dst"), ("dst", "src")):
        for name in (*_SUMS, "tcp_flags"):
            if f"{side}_{name}" in columns:
                column = pl.col(f"{side}_{name}")
                total = column.sum() if name in _SUMS else column.bitwise_or()
                totals.append(pl.when(column.count() > 0).then(total).alias(f"{side}_{name}"))
                # A direction that has no record sent nothing.
                unheard = (
                    one_way
                    & optional(records, f"{side}_packets").is_null()
                    & pl.col(f"{other}_{name}").is_not_null()
                )
                silent.append(
                    pl.when(unheard)
                    .then(0)
                    .otherwise(column)
                    .cast(records.schema[f"{side}_{name}"])
                    .alias(f"{side}_{name}")
                )
        totals += [pl.col(name).max() for name in (f"{side}_ttl_min", f"{side}_ttl_max") if name in columns]
    merged = records.with_columns(group=groups).group_by("group").agg(totals).sort("group").drop("group")
    return records[firsts].with_columns(merged).with_columns(silent)
