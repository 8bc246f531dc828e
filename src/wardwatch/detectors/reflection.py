"""Answers from many outside servers, to questions that someone else asked in the target's name."""

from typing import Any

import polars as pl

from wardwatch.addresses import within
from wardwatch.detectors import signs
from wardwatch.detectors.finding import Technique
from wardwatch.detectors.flood import Flood
from wardwatch.detectors.ledger import Case
from wardwatch.detectors.phrases import all_of, hosts_filter, is_one_of, size, span
from wardwatch.flows.state import State
from wardwatch.flows.traffic import Traffic


class Reflection(Flood):
    name = "reflection"
    technique = Technique("T1498.002", "Network Denial of Service: Reflection Amplification")
    advice = (
        "Check that the target still does its clinical job. The sources are other people's servers, so ask your "
        "internet provider to filter these source ports toward the target."
    )
    unit = "unrequested replies"
    distinct = ("src",)
    sums = ("amount", "bytes")
    listed = ("src_port",)

    def events(self, traffic: Traffic) -> pl.LazyFrame:
        unrequested = (signs.IS_UDP | signs.IS_PING | (pl.col("state") == State.HALF_OPEN.value)) & ~pl.col(
            "src_spoke"
        )
        return (
            traffic.activity.lazy()
            .filter(unrequested & ~within(pl.col("dst"), self.settings.inside))
            .with_columns(*signs.AS_SENT, amount="dst_packets", bytes="dst_bytes", weight=1)
        )

    def sentence(self, case: Case) -> str:
        return (
            f"{case.hosts('dst')} was flooded with {case['amount']:,} replies ({size(case['bytes'])}) that it never "
            f"asked for, from {case.values['src']} outside servers in {span(case)}."
        )

    def evidence(self, case: Case) -> dict[str, Any]:
        return super().evidence(case) | {
            "bytes": case["bytes"],
            "reflected_from_ports": case.values["src_port"].top,
        }

    def packet_filter(self, case: Case) -> str:
        ports = case.values["src_port"].top
        replies = (
            f"({is_one_of('udp.srcport', ports)} || {is_one_of('tcp.srcport', ports)} || icmp.type == 0)"
        )
        return all_of(hosts_filter(case, "dst"), replies)
