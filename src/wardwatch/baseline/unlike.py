"""Asks the site's model about each device's flows, for the sign that a relation is unlike the device."""

from typing import TYPE_CHECKING

import polars as pl

from wardwatch.addresses import address_column
from wardwatch.baseline.habits import with_parties
from wardwatch.baseline.hours import HOUR_TICKS, RELATION, SLOT_TICKS
from wardwatch.baseline.roster import Roster
from wardwatch.baseline.surprise import LOOK_UPS, STRONGEST
from wardwatch.capture.packets import ARP, TCP
from wardwatch.detectors.signs import IS_ICMP_ERROR
from wardwatch.devices.contacts import service_of
from wardwatch.devices.identity import IS_UNSPECIFIED
from wardwatch.flows.fitting import Fitting
from wardwatch.flows.schema import ClosedFlows, flow_frame
from wardwatch.grouping import key_of
from wardwatch.settings import Settings
from wardwatch.tally import Tally

if TYPE_CHECKING:
    from wardwatch.learning.model import Model

MAX_ROWS = 200_000
FLOWS_PER_SLOT = 100  # of one device; more would add nothing to the evidence, and a flood has millions
_PACKETS_PER_FLOW = 50  # datagrams have no connections, so one flow of them may hold many exchanges
# Evidence is counted in hundredths of a flow that the model is sure of. One such flow is a weak sign, and four alarm.
_SURE_FLOW, _SURE_SCORE = 100, 0.75
_FLAGGED_BY_CHANCE = 0.05  # of a busy device's flows; five times what the model is set to, as days differ
_FINEST_SECONDS = 0.02
_KNOWN_RELATION_DISCOUNT = 4
_ONE_FLOW, _PER_DOUBLING = 3.4, 2.0
# A device that announces its own address, as it does on each reconnection, contacts nobody.
_IS_ANNOUNCEMENT = (pl.col("protocol") == ARP) & (pl.col("address") == pl.col("peer"))


def flow_ends(closed: ClosedFlows) -> pl.DataFrame:
    """Each flow as a relation of its source."""
    flows = closed.flows
    return pl.DataFrame(
        {
            "mac": closed.sources["mac"],
            "address": address_column(flows["src_high"], flows["src_low"]),
            "peer_mac": closed.destinations["mac"],
            "peer": address_column(flows["dst_high"], flows["dst_low"]),
            "packets": closed.sources["packets"] + closed.destinations["packets"],
            **{
                name: flows[field]
                for name, field in (("first", "start"), ("last", "end"), ("tick", "last_tick"))
            },
            **{name: flows[name] for name in ("protocol", "src_port", "dst_port")},
            "closed": flows["tick"],
        }
    ).with_columns(service=service_of(pl.col("protocol"), pl.col("dst_port")), outgoing=True)


def coarse(flows: pl.DataFrame) -> pl.DataFrame:
    """Flows as the site's model sees them. Finer times tell more about the sensor's load than about the device."""
    return flows.with_columns(
        pl.selectors.matches("gap_|jitter|duration|rtt|syn_ack_time").clip(_FINEST_SECONDS)
    )


class Rationing:
    """Lets through the first flows that close for each key in each slot."""

    def __init__(self) -> None:
        self._earlier = pl.DataFrame(schema={"key": pl.UInt64, "slot": pl.Int64, "count": pl.UInt32})

    def rows_of(self, ends: pl.DataFrame, key: pl.Series) -> pl.Series:
        """Leaves out rows whose key is null, ICMP errors, which only answer another flow, and what devices send
        before they have an address, which makes one flow of them all."""
        rows = ends.select(
            slot=pl.col("closed") // SLOT_TICKS, key=pl.when(~IS_ICMP_ERROR & ~IS_UNSPECIFIED).then(key)
        ).with_row_index()
        rows = rows.drop_nulls("key").with_columns(key_of("key", "slot"))
        rows = rows.join(self._earlier.drop("slot"), on="key", how="left", maintain_order="left")
        rows = rows.with_columns(count=pl.col("count").fill_null(0) + pl.col("index").cum_count().over("key"))
        counts = pl.concat([self._earlier, rows.select(self._earlier.columns)])
        self._earlier = counts.filter(pl.col("slot") == pl.col("slot").max()).unique("key", keep="last")
        return rows.filter(pl.col("count") <= FLOWS_PER_SLOT)["index"]


class Unlike:
    def __init__(self, model: "Model", roster: Roster, settings: Settings) -> None:
        self.scorer, self._roster, self._settings = model.stream(), roster, settings
        self._rationing, self.fitting = Rationing(), Fitting(model.features)
        self._scored = Tally(("owner", "hour"), ("scored",), cap=MAX_ROWS)
        self._flagged = Tally((*RELATION, "hour", "label"), ("flagged", "evidence", "packets"), cap=MAX_ROWS)

    @property
    def evicted(self) -> int:
        return self._flagged.evicted

    def advance(self, closed: ClosedFlows) -> None:
        closed = self.fitting.of(closed)
        ends = flow_ends(closed)
        rows = self._rationing.rows_of(ends, self._roster.owner_of(ends)).to_numpy()
        self.add(ends[rows], flow_frame(closed.take(rows)))

    def add(self, ends: pl.DataFrame, flows: pl.DataFrame) -> None:
        answers = self.scorer.predict(coarse(flows))
        ends = ends.with_columns(
            hour=pl.col("tick") // HOUR_TICKS, owner=self._roster.owner_of(ends), scored=1
        )
        self._scored.add(ends.lazy())
        # A device retries its look-ups from a new port each time the network falters, so there only packets count.
        exchanges = (pl.col("protocol") != TCP) * pl.col("packets") / _PACKETS_PER_FLOW
        exchanges += ~pl.col("service").is_in(LOOK_UPS)
        flagged = ends.with_columns(
            answers["label"],
            flagged=1,
            evidence=(
                exchanges * _SURE_FLOW * (pl.lit(answers["score"]) / _SURE_SCORE).clip(upper_bound=1)
            ).ceil(),
        ).filter(answers["attack"] == 1, ~_IS_ANNOUNCEMENT)
        seen_by_target = flagged.with_columns(
            mac="peer_mac", address="peer", peer_mac="mac", peer="address", outgoing=False
        )
        self._flagged.add(pl.concat([flagged, seen_by_target]).lazy())

    def forget(self, before: int) -> None:
        self._scored.forget(before)
        self._flagged.forget(before)

    def rows(self, claims: pl.DataFrame | None = None) -> pl.DataFrame:
        """The hours of relations with flagged flows. A flow between two devices counts against its source."""
        rows = with_parties(
            self._flagged.rows().with_columns(to_group=False), self._roster, self._settings, claims
        )
        rows = rows.filter(pl.col("outgoing") | pl.col("peer_device").is_null()).drop(
            "mac", "peer_mac", "to_group"
        )
        return rows.join(
            self._scored.rows().select("hour", "scored", device="owner"), on=("device", "hour"), how="left"
        )


def discounted_where_known(flagged: pl.DataFrame, suspects: pl.DataFrame) -> pl.DataFrame:
    """Odd flows with a usual peer on a usual service are most often an outage, so it takes more of them."""
    relation = ("device", "party", "service", "outgoing")
    novel = (
        suspects.filter(pl.col("new_peer") + pl.col("new_service") > 0).select(*relation, novel=True).unique()
    )
    evidence = pl.when("novel").then("evidence").otherwise(pl.col("evidence") // _KNOWN_RELATION_DISCOUNT)
    return flagged.join(novel, on=relation, how="left").with_columns(evidence).drop("novel")


def with_unlike(rows: pl.DataFrame, usual: pl.DataFrame) -> pl.DataFrame:
    """`usual` has the most `evidence` that each device's ordinary flows gave in an hour that the model had not seen."""
    rows = rows.join(usual.rename({"evidence": "usual_evidence"}), on="device", how="left")
    by_chance = pl.col("scored") * _SURE_FLOW * _FLAGGED_BY_CHANCE
    ratio = pl.col("evidence").sum().over("device", "hour") / pl.max_horizontal(
        _SURE_FLOW, "usual_evidence", by_chance
    )
    weight = (_ONE_FLOW + _PER_DOUBLING * ratio.log(2)).clip(0, STRONGEST)
    # An attack changes the context of the device's other flows too, so a peer with a small part in it is left out.
    rows = rows.with_columns(unlike=weight, part=pl.col("evidence").sum().over("device", "hour", "party"))
    return rows.filter(
        pl.col("unlike") > 0, 4 * pl.col("part") >= pl.col("part").max().over("device", "hour")
    )
