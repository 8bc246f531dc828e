"""Picks out the traffic that the untrained detectors have already accounted for."""

from collections.abc import Iterable
from ipaddress import ip_address

import polars as pl

from wardwatch.addresses import address_number
from wardwatch.capture.packets import SECOND
from wardwatch.detectors.finding import MAX_LISTED, Severity
from wardwatch.incidents.incident import Incident

_MARGIN = 5 * SECOND


def is_explained(rows: pl.DataFrame, incidents: Iterable[Incident]) -> pl.Series:
    """For rows with `address`, `peer`, `first` and `last`: whether an alarm or a known host's activity covers them."""
    spans = [
        (*ends, incident.first_seen - _MARGIN, incident.last_seen + _MARGIN)
        for incident in incidents
        if incident.severity != Severity.LOW
        for pair in _pairs(incident)
        for ends in (pair, pair[::-1])
    ]
    schema = {"address": pl.UInt128, "peer": pl.UInt128, "start": pl.Int64, "end": pl.Int64}
    covered, indexed = (
        pl.DataFrame(spans, schema, orient="row"),
        rows.select("address", "peer", "first", "last").with_row_index(),
    )
    overlaps = (pl.col("first") <= pl.col("end")) & (pl.col("last") >= pl.col("start"))
    joins = [
        indexed.join(covered.drop_nulls(), on=("address", "peer")),
        indexed.join(covered.filter(pl.col("peer").is_null()), on="address"),
        indexed.join(covered.filter(pl.col("address").is_null()), on="peer"),
    ]
    return indexed["index"].is_in(pl.concat([join.filter(overlaps)["index"] for join in joins]).implode())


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
