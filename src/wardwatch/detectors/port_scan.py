"""One host tries many ports of another."""

from typing import Any

import polars as pl

from wardwatch.capture.packets import ACK, RST
from wardwatch.detectors import signs
from wardwatch.detectors.counting import CountingDetector
from wardwatch.detectors.finding import Severity, Technique
from wardwatch.detectors.ledger import Case
from wardwatch.detectors.phrases import CHECK_WITH_STAFF, all_of, between, span
from wardwatch.flows.direction import FIRST_EPHEMERAL_PORT
from wardwatch.flows.traffic import Traffic

SCAN_ADVICE = (
    "Find out whose computer the source is, and whether the scan was planned. If it is your vulnerability "
    "scanner or monitoring server, name it in the settings. Scans can crash medical devices, so check that the "
    f"targets still work. {CHECK_WITH_STAFF}"
)
_SYSTEM_PORTS = 1024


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
        port, empty = pl.col("dst_port"), pl.col("src_payload") == 0
        # Keep-alives and late replies look like these probes, but go to the ports of clients.
        bare_ack = signs.IS_TCP & (pl.col("src_flags") == ACK) & empty & (pl.col("dst_flags") == RST)
        udp_probe = (
            signs.IS_UDP & signs.IS_UNANSWERED & pl.col("has_ports") & (empty | (port < _SYSTEM_PORTS))
        )
        tcp_probe = signs.NEVER_CONNECTED & (signs.SENT_SYN | ((pl.col("src_flags") & RST) == 0))
        probe = tcp_probe | udp_probe | (bare_ack & (port < FIRST_EPHEMERAL_PORT))
        return (
            traffic.activity.lazy()
            .filter(pl.col("is_new") & ~pl.col("in_crowd") & signs.IS_DIRECTED & probe)
            .with_columns(weight=1, answered=pl.col("dst_packets") > 0)
        )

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
