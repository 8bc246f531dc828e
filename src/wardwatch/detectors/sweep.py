"""One host tries many addresses: by ping, or on one port."""

from typing import Any

import polars as pl

from wardwatch.addresses import within
from wardwatch.capture.packets import ICMP, ICMPV6
from wardwatch.detectors import signs
from wardwatch.detectors.counting import CountingDetector
from wardwatch.detectors.finding import Severity, Technique
from wardwatch.detectors.ledger import Case
from wardwatch.detectors.phrases import all_of, hosts_filter, is_one_of, span
from wardwatch.detectors.port_scan import SCAN_ADVICE
from wardwatch.flows.schema import PROTOCOL_NAMES
from wardwatch.flows.traffic import Traffic

# What one address adds to the count. A silent address inside the network adds 1. Sums of these are exact.
_ANSWERED = -1 / 8  # so that a poller with a few devices switched off stays quiet
_EMPTY_PING = 2  # scanners send these; ping programs and monitoring servers add filler
_OUTSIDE = 1 / 8  # a device that has lost its internet connection tries each of its cloud's addresses
_UNSEEN = 1 / 16  # the capture shows no answers to the source at all, and may hold one direction only
_LOWEST_ORDINARY_TTL = 60  # nmap draws a lower one for each ping, which then counts even if it is answered


class Sweep(CountingDetector):
    name = "sweep"
    kind = "scan"
    severity = Severity.MEDIUM
    technique = Technique("T1018", "Remote System Discovery")
    advice = SCAN_ADVICE
    counted_by = ("src", "protocol", "dst_port")
    grouped_by = ("src", "protocol")
    distinct = ("dst",)
    listed = ("dst_port",)
    expected_of = ("scanners", "monitors")

    def events(self, traffic: Traffic) -> pl.LazyFrame:
        inside = within(pl.col("dst"), self.settings.inside)
        same_network = (pl.col("src") // 65536) == (pl.col("dst") // 65536)
        share = pl.when(inside | same_network).then(1.0).otherwise(_OUTSIDE)
        unseen = pl.when("src_answered").then(1.0).otherwise(_UNSEEN)
        empty_ping = signs.IS_PING & (pl.col("src_payload") == 0)
        weight = (
            pl.when(signs.NEVER_CONNECTED | (empty_ping & (pl.col("src_ttl") < _LOWEST_ORDINARY_TTL)))
            .then(share)
            .when(signs.IS_ACK_PROBE)
            .then(
                pl.when(pl.col("dst_packets") > 0).then(share).otherwise(pl.min_horizontal(_OUTSIDE, unseen))
            )
            .when(empty_ping | signs.ASKS_FOR_TIME_OR_MASK)
            .then(signs.IS_UNANSWERED * _EMPTY_PING * share * unseen)
            .when(~signs.IS_UNANSWERED)
            .then(_ANSWERED)
            .when("dst_present")
            .then(0.0)
            .otherwise(pl.min_horizontal(share, unseen))
        )
        asks = (signs.IS_TCP & signs.SENT_SYN | signs.IS_ACK_PROBE) & pl.col("is_new")
        asks |= signs.IS_PING | signs.ASKS_FOR_TIME_OR_MASK
        asks |= signs.IS_UDP & pl.col("has_ports") & (pl.col("is_new") | inside)
        rows = traffic.activity.lazy().filter(asks & ~pl.col("in_crowd") & signs.IS_DIRECTED)
        return rows.with_columns(weight=weight)

    def sentence(self, case: Case) -> str:
        source, targets, ports = case.hosts("src"), case.values["dst"], case.values["dst_port"]
        if case["protocol"] in (ICMP, ICMPV6):
            return f"{source} swept {targets} addresses with pings in {span(case)}."
        protocol = PROTOCOL_NAMES[case["protocol"]].upper()
        service = f"{protocol} port {ports.top[0]}" if ports.count == 1 else f"{ports} {protocol} ports"
        return f"{source} tried {service} on {targets} addresses in {span(case)}."

    def evidence(self, case: Case) -> dict[str, Any]:
        evidence = {
            "protocol": PROTOCOL_NAMES[case["protocol"]],
            "addresses": case.values["dst"].count,
        }
        return (
            evidence
            if case["protocol"] in (ICMP, ICMPV6)
            else evidence | {"ports": case.values["dst_port"].top}
        )

    def packet_filter(self, case: Case) -> str:
        protocol, ports = PROTOCOL_NAMES[case["protocol"]], case.values["dst_port"]
        by_port = case["protocol"] not in (ICMP, ICMPV6) and ports.count == len(ports.top)
        return all_of(
            hosts_filter(case, "src", "addr"),
            is_one_of(f"{protocol}.port", ports.top) if by_port else protocol,
        )
