"""Picks out the traffic that the untrained detectors have already accounted for."""

from collections.abc import Iterable
from ipaddress import ip_address

import polars as pl

from wardwatch.addresses import address_number
from wardwatch.capture.packets import SECOND
from wardwatch.detectors.finding import MAX_LISTED
from wardwatch.incidents.incident import Incident

_MARGIN = 5 * SECOND
_PROBE_PACKETS = 20


def is_explained(rows: pl.DataFrame, incidents: Iterable[Incident]) -> pl.Series:
    """For hours or flows of relations: whether one of the incidents covers them.

    Where an incident has more addresses than it lists, it covers a few packets with anyone, as a sweep sends,
    and whatever comes in to a flood's target. It never covers its source's other conversations.
    """
    spans = [
        (*pair, one.first_seen - _MARGIN, one.last_seen + _MARGIN)
        for one in incidents
        for pair in _pairs(one)
    ]
    schema = {"source": pl.UInt128, "target": pl.UInt128, "start": pl.Int64, "end": pl.Int64}
    covered, outgoing = pl.DataFrame(spans, schema, orient="row"), pl.col("outgoing")
    ends = rows.select(
        "first",
        "last",
        index=pl.int_range(pl.len()),
        brief=pl.col("packets").fill_null(0) <= _PROBE_PACKETS,
        source=pl.when(outgoing).then("address").otherwise("peer"),
        target=pl.when(outgoing).then("peer").otherwise("address"),
    )
    turned = ends.with_columns(source="target", target="source")
    to_anyone, from_anyone = (
        covered.filter(pl.col("target").is_null()),
        covered.filter(pl.col("source").is_null()),
    )
    joins = [
        pl.concat([ends, turned]).join(covered.drop_nulls(), on=("source", "target")),
        pl.concat([ends, turned]).filter("brief").join(to_anyone, on="source"),
        pl.concat([ends, turned.filter("brief")]).join(from_anyone, on="target"),
    ]
    overlaps = (pl.col("first") <= pl.col("end")) & (pl.col("last") >= pl.col("start"))
    return ends["index"].is_in(pl.concat([join.filter(overlaps)["index"] for join in joins]).implode())


def _pairs(incident: Incident) -> list[tuple[int | None, int | None]]:
    """None stands for anyone, where an incident has more addresses than it lists."""

    def ends(addresses: list[str]) -> list[int | None]:
        return (
            [None] if len(addresses) >= MAX_LISTED else [address_number(ip_address(one)) for one in addresses]
        )

    sources = incident.sources + incident.targets * incident.lies_between_targets
    return [
        (one, other)
        for one in ends(sources)
        for other in ends(incident.targets)
        if (one, other) != (None, None)
    ]
