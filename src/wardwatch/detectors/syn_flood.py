"""Many TCP handshakes that are begun and never finished."""

import polars as pl

from wardwatch.detectors import signs
from wardwatch.detectors.flood import Flood
from wardwatch.flows.traffic import Traffic

_RETRIES = 3  # of one honest attempt, within one report


class SynFlood(Flood):
    name = "syn-flood"
    unit = "connection attempts"
    packets = "tcp.flags.syn == 1 && tcp.flags.ack == 0"

    def events(self, traffic: Traffic) -> pl.LazyFrame:
        sent = pl.col("src_packets").cast(pl.Int64)
        weight = (pl.col("is_new") & ~pl.col("next_port")) + (sent - _RETRIES).clip(0)
        return (
            traffic.activity.lazy()
            .filter(signs.NEVER_CONNECTED & signs.SENT_SYN & signs.IS_DIRECTED & (weight > 0))
            .with_columns(weight=weight, amount=sent)
        )
