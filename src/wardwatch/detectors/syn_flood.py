"""Many TCP handshakes that are begun and never finished."""

import polars as pl

from wardwatch.detectors import signs
from wardwatch.detectors.flood import Flood, discounted_if_probing
from wardwatch.flows.traffic import Traffic

_RETRIES = 3  # of one honest attempt, within one report


class SynFlood(Flood):
    name = "syn-flood"
    unit = "connection attempts"
    packets = "tcp.flags.syn == 1 && tcp.flags.ack == 0"

    def events(self, traffic: Traffic) -> pl.LazyFrame:
        sent = pl.col("src_syns").cast(pl.Int64)
        weight = discounted_if_probing(pl.col("is_new")) + (sent - _RETRIES).clip(0)
        return (
            traffic.activity.lazy()
            .filter(
                signs.NEVER_CONNECTED
                & signs.IS_DIRECTED
                & (sent > 0)
                & (pl.col("is_new") | (sent > _RETRIES))
            )
            .with_columns(weight=weight, amount=sent)
        )
