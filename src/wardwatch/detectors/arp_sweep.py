"""One host asks by ARP for many addresses that nobody has."""

from typing import Any

import polars as pl

from wardwatch.detectors import signs
from wardwatch.detectors.ledger import Case
from wardwatch.detectors.phrases import span
from wardwatch.detectors.sweep import Sweep
from wardwatch.flows.traffic import Traffic
from wardwatch.wire import IPV4_MAPPED

_UNSEEN = 1 / 4  # requests are broadcast and answers are not, so a capture may show only the requests


class ArpSweep(Sweep):
    name = "arp-sweep"

    def events(self, traffic: Traffic) -> pl.LazyFrame:
        in_vain = signs.IS_ARP & signs.IS_UNANSWERED & ~pl.col("dst_present")
        return (
            traffic.activity.lazy()
            .filter(in_vain, pl.col("src") != pl.lit(IPV4_MAPPED, pl.UInt128))
            .with_columns(weight=pl.when("src_answered").then(1.0).otherwise(_UNSEEN))
        )

    def sentence(self, case: Case) -> str:
        silent = case.values["dst"]
        return f"{case.hosts('src')} searched the network by ARP, asking for {silent} silent addresses in {span(case)}."

    def evidence(self, case: Case) -> dict[str, Any]:
        return {"protocol": "arp", "addresses": case.values["dst"].count}

    def packet_filter(self, case: Case) -> str:
        return f"arp.opcode == 1 && arp.src.proto_ipv4 == {case.hosts('src')}"
