"""One segment of a clinical connection in two versions: changed by a host in the middle, or injected."""

from typing import Any

import polars as pl

from wardwatch.addresses import mac_text
from wardwatch.capture.packets import NO_MAC
from wardwatch.detectors.clinical import tampering
from wardwatch.detectors.clinical.rare import RareDetector, protocol
from wardwatch.detectors.finding import Severity
from wardwatch.detectors.ledger import Case
from wardwatch.detectors.phrases import all_of, counted, is_one_of, span
from wardwatch.protocols.messages import Kind


class RewrittenPackets(RareDetector):
    name = "rewritten-packets"
    kind = "tampering"
    severity = Severity.CRITICAL
    technique = tampering.MANIPULATION
    advice = tampering.advice("Then find the switch port of the MAC that is not the device's or a router's.")
    kinds = (Kind.REWRITTEN,)
    counted_by = ("src",)
    grouped_by = ("src", "app", "code")
    listed = ("device", "port", "mac", "src_mac", "value")

    def weigh(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        return rows.with_columns(device="src", weight=1)

    def sentence(self, case: Case) -> str:
        packets = f"{counted(case['events'], f'{protocol(case).label} packet')} from {case.hosts('src')} to {case.hosts('dst')}"
        if case["code"]:
            return f"{_macs(case, 'src_mac')[0]} changed {packets} as it passed them on, in {span(case)}."
        return f"Another sender forged {packets} in {span(case)}: each came twice, with different content."

    def evidence(self, case: Case) -> dict[str, Any]:
        return {
            "protocol": protocol(case).name.lower(),
            "packets": case["events"],
            "first_version_from": _macs(case, "mac"),
            "second_version_from": _macs(case, "src_mac"),
        }

    def packet_filter(self, case: Case) -> str:
        return all_of(
            super().packet_filter(case), is_one_of("tcp.seq_raw", sorted(case.values["value"].top[:3]))
        )


def _macs(case: Case, column: str) -> list[str]:
    return [mac_text(mac) for mac in case.values[column].top if mac != NO_MAC]
