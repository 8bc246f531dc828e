"""What the detectors of floods have in common."""

from typing import Any, ClassVar

import polars as pl

from wardwatch.capture.packets import SECOND
from wardwatch.detectors.counting import CountingDetector
from wardwatch.detectors.finding import Severity, Technique
from wardwatch.detectors.ledger import Case
from wardwatch.detectors.phrases import CHECK_WITH_STAFF, all_of, hosts_filter, span


class Flood(CountingDetector):
    """Events have an `amount`, which counts what `unit` names."""

    unit: ClassVar[str]
    packets: ClassVar[str]  # a Wireshark filter

    kind = "flood"
    severity = Severity.HIGH
    technique = Technique("T1498.001", "Network Denial of Service: Direct Network Flood")
    advice = (
        "Check that the target still does its clinical job, and tell the ward if monitoring or alarms may be "
        "delayed. Source addresses can be forged, so trace the traffic by switch port, or filter it at the "
        f"firewall if it comes from outside. {CHECK_WITH_STAFF}"
    )
    counted_by: ClassVar[tuple[str, ...]] = ("dst",)
    grouped_by = ("dst",)
    sums: ClassVar[tuple[str, ...]] = ("amount",)
    listed: ClassVar[tuple[str, ...]] = ("dst_port",)

    def sentence(self, case: Case) -> str:
        sources = case.hosts("src", "addresses")
        return f"{case.hosts('dst')} was flooded with {case['amount']:,} {self.unit} from {sources} in {span(case)}."

    def evidence(self, case: Case) -> dict[str, Any]:
        seconds = max((case["last"] - case["first"]) / SECOND, 1)
        return {
            self.unit.lower().replace(" ", "_"): case["amount"],
            "per_second": round(case["amount"] / seconds),
            "source_addresses": case.values["src"].count,
            **({"ports": case.values["dst_port"].top} if "dst_port" in case.values else {}),
        }

    def packet_filter(self, case: Case) -> str:
        return all_of(hosts_filter(case, "src"), hosts_filter(case, "dst"), self.packets)


def discounted_if_probing(weight: pl.Expr) -> pl.Expr:
    """A port scan makes as many attempts as a flood, but few at each port. They stay in the evidence of a flood."""
    return pl.when("one_of_few").then(weight / 1024).otherwise(weight)
