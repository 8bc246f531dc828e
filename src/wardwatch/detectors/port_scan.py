"""One host tries many ports of another."""

from collections import Counter
from dataclasses import replace
from typing import Any

import polars as pl

from wardwatch.capture.packets import RST
from wardwatch.detectors import signs
from wardwatch.detectors.counting import CountingDetector
from wardwatch.detectors.finding import Finding, Severity, Technique
from wardwatch.detectors.ledger import Case
from wardwatch.detectors.phrases import CHECK_WITH_STAFF, all_of, between, span
from wardwatch.flows.traffic import Traffic

SCAN_ADVICE = (
    "Find out whose computer the source is, and whether the scan was planned. If it is your vulnerability "
    "scanner or monitoring server, name it in the settings. Scans can crash medical devices, so check that the "
    f"targets still work. {CHECK_WITH_STAFF}"
)


class PortScan(CountingDetector):
    name = "port-scan"
    kind = "scan"
    severity = Severity.MEDIUM
    technique = Technique("T1046", "Network Service Discovery")
    advice = SCAN_ADVICE
    counted_by = ("src", "dst")
    grouped_by = ("src",)
    distinct = ("protocol", "dst_port")
    sums = ("answered",)
    listed = ("dst_port",)
    expected_of = ("scanners", "monitors")

    def events(self, traffic: Traffic) -> pl.LazyFrame:
        tcp_probe = signs.NEVER_CONNECTED & (signs.SENT_SYN | ((pl.col("src_flags") & RST) == 0))
        probe = tcp_probe | signs.IS_UDP_PROBE | signs.IS_ACK_PROBE
        return (
            traffic.activity.lazy()
            .filter(pl.col("is_new") & ~pl.col("in_crowd") & signs.IS_DIRECTED & probe)
            .with_columns(weight=1, answered=pl.col("dst_packets") > 0)
        )

    def findings(self) -> list[Finding]:
        """Sources that start on the same targets at the same moment are one scanner among its decoys."""
        findings = super().findings()
        together = Counter((*one.targets, one.noticed) for one in findings if one.severity == self.severity)
        return [
            replace(one, subject=f"decoys toward {one.targets[0]}")
            if together[*one.targets, one.noticed] > 2 and one.severity == self.severity
            else one
            for one in findings
        ]

    def sentence(self, case: Case) -> str:
        return f"{case.hosts('src')} probed {case.values['dst_port']} ports on {case.hosts('dst')} in {span(case)}."

    def evidence(self, case: Case) -> dict[str, Any]:
        return {
            "ports": case.values["dst_port"].count,
            "hosts": case.values["dst"].count,
            "probes": case["events"],
            "probes_answered": case["answered"],
        }

    def packet_filter(self, case: Case) -> str:
        return all_of(between(case), "(tcp.len == 0 || udp)")
