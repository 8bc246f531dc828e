"""Many datagrams that get no answer, or that answer nothing."""

import polars as pl

from wardwatch.detectors import signs
from wardwatch.detectors.flood import Flood
from wardwatch.flows.direction import IS_SERVICE_PORT
from wardwatch.flows.traffic import Traffic

# Video and other one-way streams fill their packets and keep to one flow, and count for less.
_STREAM_PACKET_BYTES, _STREAM_PACKETS, _STREAM_SHARE = 1000, 8, 1 / 8
_STRAY_FLOW = 4  # added for each new flow to a port with no known service: floods vary their ports or sources
_SERVICE_PORTS = pl.Series(IS_SERVICE_PORT)


class UdpFlood(Flood):
    name = "udp-flood"
    unit = "UDP packets"
    packets = "udp"

    def events(self, traffic: Traffic) -> pl.LazyFrame:
        amount = (pl.col("src_packets") + pl.col("dst_packets")).cast(pl.Int64)
        filled = pl.col("src_bytes") + pl.col("dst_bytes") >= _STREAM_PACKET_BYTES * amount
        weight = pl.when(filled & (amount > _STREAM_PACKETS)).then(amount * _STREAM_SHARE).otherwise(amount)
        stray = pl.col("is_new") & ~pl.lit(_SERVICE_PORTS).gather(pl.col("dst_port"))
        return (
            traffic.activity.lazy()
            .filter(signs.IS_UDP & ~pl.col("to_group") & (signs.IS_UNANSWERED | ~pl.col("src_spoke")))
            .with_columns(*signs.AS_SENT, amount=amount, weight=weight + stray * _STRAY_FLOW)
        )
