"""One host tries a port at many outside networks that ignore it, as a worm or a spam bot does."""

import polars as pl

from wardwatch.addresses import within
from wardwatch.detectors import signs
from wardwatch.detectors.sweep import Sweep
from wardwatch.flows.state import State
from wardwatch.flows.traffic import Traffic
from wardwatch.grouping import key_of
from wardwatch.protocols.messages import Kind
from wardwatch.settings import Settings

MAX_NAMED = 100_000
_MOMENT_TICKS, _MOST_CHUNKS = 1, 64


class OutwardSweep(Sweep):
    """A host that has lost its way out also tries many addresses in vain, which is why `Sweep` counts those for little.

    Here an attempt counts only if the host has just made a connection to the outside, and had not looked up the address.
    """

    name = "outward-sweep"
    distinct = ("network",)

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._connected: pl.DataFrame | None = None  # in the last moment
        self._named = pl.DataFrame(schema={"dst": pl.UInt128, "named": pl.Int64})

    def events(self, traffic: Traffic) -> pl.LazyFrame:
        connected = pl.col("state") >= State.ESTABLISHED.value
        rows = (
            traffic.activity.lazy()
            .filter(
                "is_new", signs.IS_TCP, signs.SENT_SYN, connected | signs.IS_UNANSWERED, ~pl.col("in_crowd")
            )
            .filter(~within(pl.col("dst"), self.settings.inside))
            .select("tick", "first", "last", "src", "dst", "protocol", "dst_port", connected=connected)
            .collect(engine="in-memory")
        )
        self._note_names(traffic)
        rows = rows if self._connected is None else pl.concat([self._connected, rows])
        self._connected = rows.filter("connected", pl.col("tick") >= traffic.tick - _MOMENT_TICKS).unique(
            "src", keep="last"
        )
        source = pl.col("source")
        latest = pl.when("connected").then("tick").forward_fill().over(source)
        silent = rows.filter(~pl.col("connected")).select(key_of("src")).to_series()
        rows = rows.with_columns(source=key_of("src")).filter(source.is_in(silent.implode()))
        attempts = rows.filter(~pl.col("connected") & (pl.col("tick") - latest <= _MOMENT_TICKS))
        if attempts.height:
            named = self._named.join(attempts, on="dst", how="semi").group_by("dst").min()
            attempts = attempts.join(named, on="dst", how="left", maintain_order="left")
            attempts = attempts.filter((pl.col("named") > pl.col("tick")).fill_null(True))
        return attempts.lazy().with_columns(network=pl.col("dst") // 256, weight=1)

    def _note_names(self, traffic: Traffic) -> None:
        names = (
            traffic.messages(Kind.PEER_NAME).select(dst="address", named="tick").collect(engine="in-memory")
        )
        if names.height:
            self._named = pl.concat([self._named, names], rechunk=self._named.n_chunks() > _MOST_CHUNKS)
        if self._named.height > 2 * MAX_NAMED:
            self._named = self._named.tail(MAX_NAMED)
