"""Many datagrams that get next to no answer, or that answer nothing."""

import polars as pl

from wardwatch.addresses import within
from wardwatch.detectors import signs
from wardwatch.detectors.flood import Flood, discounted_if_probing
from wardwatch.flows.direction import IS_SERVICE_PORT
from wardwatch.flows.traffic import Traffic

_PACKETS_PER_ANSWER = 100
_WAVEFORM_PACKETS = 250  # in one report: a monitor's steady stream is slower, and counts as one packet
# Video fills its packets and keeps to one flow inside the network, and counts for less.
_VIDEO_PACKET_BYTES, _VIDEO_SHARE = 1000, 1 / 8
_STRAY_FLOW = 4  # added for each new flow to a port with no known service: floods vary their ports or sources
_SERVICE_PORTS = pl.Series(IS_SERVICE_PORT)


class UdpFlood(Flood):
    name = "udp-flood"
    unit = "UDP packets"
    packets = "udp"

    def events(self, traffic: Traffic) -> pl.LazyFrame:
        amount, spoke = pl.max_horizontal("src_packets", "dst_packets").cast(pl.Int64), pl.col("src_spoke")
        one_sided = (
            signs.IS_UNANSWERED
            | ~spoke
            | (pl.col("src_packets") > _PACKETS_PER_ANSWER * pl.col("dst_packets").clip(1))
        )
        to_service = pl.lit(_SERVICE_PORTS).gather(pl.col("dst_port"))
        may_stream = spoke & within(pl.col("src"), self.settings.inside)
        is_video = may_stream & ~to_service & (pl.col("src_bytes") >= _VIDEO_PACKET_BYTES * amount)
        weight = (
            pl.when(may_stream & (amount <= _WAVEFORM_PACKETS))
            .then(1)
            .otherwise(pl.when(is_video).then(amount * _VIDEO_SHARE).otherwise(amount))
        )
        weight += (pl.col("is_new") & ~to_service) * _STRAY_FLOW
        weight = pl.when(signs.IS_UDP_PROBE).then(discounted_if_probing(weight)).otherwise(weight)
        return (
            traffic.activity.lazy()
            .filter(signs.IS_UDP & ~pl.col("to_group") & one_sided)
            .with_columns(*signs.AS_SENT, amount=amount, weight=weight)
        )
