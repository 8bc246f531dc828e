"""Many pings to one host, or many replies to pings that it never sent."""

import polars as pl

from wardwatch.detectors import signs
from wardwatch.detectors.flood import Flood
from wardwatch.flows.traffic import Traffic


class IcmpFlood(Flood):
    name = "icmp-flood"
    unit = "ICMP echoes"
    packets = "(icmp || icmpv6)"
    listed = ()

    def events(self, traffic: Traffic) -> pl.LazyFrame:
        amount = pl.when("src_spoke").then("src_packets").otherwise("dst_packets")
        # In a one-way capture a monitoring server gets a few replies from each of many hosts.
        weight = pl.when("src_spoke").then(amount).otherwise(amount / 8)
        return (
            traffic.activity.lazy()
            .filter(signs.IS_PING)
            .with_columns(*signs.AS_SENT, amount=amount, weight=weight)
        )
