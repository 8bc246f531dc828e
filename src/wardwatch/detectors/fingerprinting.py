"""TCP packets with flags that no connection uses, sent to see how a system answers them."""

from typing import Any

import polars as pl

from wardwatch.capture.packets import ACK, FIN, PSH, RST, SYN, URG
from wardwatch.detectors import signs
from wardwatch.detectors.counting import CountingDetector
from wardwatch.detectors.finding import Severity, Technique
from wardwatch.detectors.ledger import Case
from wardwatch.detectors.phrases import all_of, between, counted
from wardwatch.detectors.port_scan import SCAN_ADVICE
from wardwatch.flows.traffic import Traffic

_FLAG_NAMES = {SYN: "SYN", FIN: "FIN", PSH: "PSH", URG: "URG"}


class Fingerprinting(CountingDetector):
    name = "fingerprinting"
    kind = "scan"
    severity = Severity.MEDIUM
    technique = Technique("T1595.002", "Active Scanning: Vulnerability Scanning")
    advice = SCAN_ADVICE
    counted_by = ("src", "dst")
    grouped_by = ("src",)
    distinct = ("flags",)
    listed = ("flags",)
    expected_of = ("scanners",)

    def events(self, traffic: Traffic) -> pl.LazyFrame:
        flags = pl.col("src_flags") & (FIN | SYN | RST | PSH | ACK | URG)
        forbidden = ((flags & (ACK | RST)) == 0) & (((flags & SYN) == 0) | ((flags & FIN) != 0))
        return (
            traffic.activity.lazy()
            .filter(forbidden & signs.IS_TCP & signs.IS_DIRECTED & pl.col("is_new"))
            .with_columns(weight=1, flags=flags)
        )

    def sentence(self, case: Case) -> str:
        return (
            f"{case.hosts('src')} sent {case.hosts('dst')} {counted(case['events'], 'probe')} with forbidden TCP "
            "flags, as tools do to identify an operating system."
        )

    def evidence(self, case: Case) -> dict[str, Any]:
        names = [
            "+".join(n for bit, n in _FLAG_NAMES.items() if flags & bit) for flags in case.values["flags"].top
        ]
        return {"probes": case["events"], "flags": [name or "none" for name in names]}

    def packet_filter(self, case: Case) -> str:
        forbidden = "tcp.flags.ack == 0 && tcp.flags.reset == 0 && (tcp.flags.syn == 0 || tcp.flags.fin == 1)"
        return all_of(between(case), forbidden)
