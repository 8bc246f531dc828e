"""Data carried in pings: echoes whose content keeps changing, or replies that differ from their requests."""

from typing import Any

import polars as pl

from wardwatch.detectors.counting import CountingDetector
from wardwatch.detectors.finding import Severity, Technique
from wardwatch.detectors.ledger import Case
from wardwatch.detectors.phrases import CHECK_WITH_STAFF, all_of, between, size, span
from wardwatch.flows.traffic import Traffic
from wardwatch.protocols.messages import Kind

_CHANGED_REPLY = 10  # no honest host does this, whereas a few ping programs do send random filler


class IcmpTunnel(CountingDetector):
    name = "icmp-tunnel"
    kind = "tunnel"
    severity = Severity.HIGH
    technique = Technique("T1095", "Non-Application Layer Protocol")
    advice = (
        "Find the program that sends these pings, and treat both hosts as compromised until you know it. "
        f"Consider stopping pings between them at the firewall. {CHECK_WITH_STAFF}"
    )
    counted_by = ("src", "dst")
    grouped_by = ("src",)
    distinct = ("digest",)
    sums = ("value", "code")
    expected_of = ("monitors",)

    def events(self, traffic: Traffic) -> pl.LazyFrame:
        weight = pl.when(pl.col("code") == 1).then(_CHANGED_REPLY).otherwise(1)
        return traffic.messages(Kind.ECHO_DATA).with_columns(weight=weight)

    def sentence(self, case: Case) -> str:
        return (
            f"{case.hosts('src')} exchanged {size(case['value'])} of data with {case.hosts('dst')} inside "
            f"{case['events']:,} ping packets in {span(case)}."
        )

    def evidence(self, case: Case) -> dict[str, Any]:
        return {
            "echoes_with_data": case["events"],
            "bytes": case["value"],
            "replies_unlike_their_request": case["code"],
        }

    def packet_filter(self, case: Case) -> str:
        return all_of(between(case), "(icmp || icmpv6)")
