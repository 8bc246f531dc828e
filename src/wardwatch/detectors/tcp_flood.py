"""Many TCP packets that belong to no connection, or many connections that carry nothing."""

import polars as pl

from wardwatch.capture.packets import ACK
from wardwatch.detectors import signs
from wardwatch.detectors.flood import Flood, discounted_if_probing
from wardwatch.flows.state import State
from wardwatch.flows.traffic import Traffic

_EMPTY_CONNECTION = 4  # costs a server more than a stray packet, and no one-way capture looks like it
_STRAY_PACKETS = 3


class TcpFlood(Flood):
    name = "tcp-flood"
    unit = "TCP packets"
    packets = "tcp"

    def events(self, traffic: Traffic) -> pl.LazyFrame:
        stray = ~signs.SENT_SYN & signs.MET_NO_CONNECTION & (pl.col("src_packets") <= _STRAY_PACKETS)
        empty = (
            signs.SENT_SYN & ((pl.col("src_flags") & ACK) != 0) & (pl.col("state") > State.ESTABLISHED.value)
        )
        empty &= pl.col("src_payload") == 0
        weight = pl.when(empty).then(_EMPTY_CONNECTION).otherwise(discounted_if_probing(pl.lit(1)))
        return (
            traffic.activity.lazy()
            .filter(pl.col("is_new") & signs.IS_TCP & signs.IS_DIRECTED & (stray | empty))
            .with_columns(weight=weight, amount="src_packets")
        )
