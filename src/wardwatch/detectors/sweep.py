"""One host tries many addresses: by ARP, by ping, or on one port."""

from typing import Any

import polars as pl

from wardwatch.addresses import within
from wardwatch.capture.packets import ARP, ICMP, ICMPV6
from wardwatch.detectors import signs
from wardwatch.detectors.counting import CountingDetector
from wardwatch.detectors.finding import Severity, Technique
from wardwatch.detectors.ledger import Case
from wardwatch.detectors.phrases import all_of, hosts_filter, is_one_of, span
from wardwatch.detectors.port_scan import SCAN_ADVICE
from wardwatch.flows.schema import PROTOCOL_NAMES
from wardwatch.flows.traffic import Traffic
from wardwatch.wire import IPV4_MAPPED

# What one address adds to the count. A silent address inside the network adds 1. Sums of these are exact.
_ANSWERED = -1 / 8  # so that a poller with a few devices switched off stays quiet
_EMPTY_PING = 2  # scanners send these; ping programs and monitoring servers add filler
_ARP = 1 / 4  # routers and servers also ask for absent hosts in the course of their work
_OUTSIDE = 1 / 8  # a device that has lost its internet connection tries each of its cloud's addresses
_UNSEEN = 1 / 8  # the capture shows no packets to the source, so it would not show answers either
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
        share = pl.when(inside | same_network | signs.IS_ARP).then(1.0).otherwise(_OUTSIDE)
        unseen = pl.when(pl.col("src_addressed")).then(1.0).otherwise(_UNSEEN)
        empty_ping = signs.IS_PING & (pl.col("src_payload") == 0)
        weight = (
            pl.when(signs.NEVER_CONNECTED)
            .then(share)
            .when(empty_ping & (pl.col("src_ttl") < _LOWEST_ORDINARY_TTL))
            .then(share)
            .when(empty_ping)
            .then(signs.IS_UNANSWERED * _EMPTY_PING * share * unseen)
            .when(~signs.IS_UNANSWERED)
            .then(_ANSWERED)
            .when(pl.col("dst_present"))
            .then(0.0)
            .when(signs.IS_ARP)
            .then(pl.min_horizontal(_ARP, unseen))
            .otherwise(pl.min_horizontal(share, unseen))
        )
        asks = (signs.IS_TCP & pl.col("is_new") & signs.SENT_SYN) | signs.IS_PING | signs.IS_ARP
        asks |= signs.IS_UDP & pl.col("has_ports") & (pl.col("is_new") | inside)
        return (
            traffic.activity.lazy()
            .filter(
                asks
                & ~pl.col("in_crowd")
                & signs.IS_DIRECTED
                & (pl.col("src") != pl.lit(IPV4_MAPPED, pl.UInt128))
            )
            .with_columns(weight=weight)
        )

    def sentence(self, case: Case) -> str:
        source, targets, ports = case.hosts("src"), case.values["dst"], case.values["dst_port"]
        if case["protocol"] == ARP:
            return f"{source} searched the network by ARP, asking for {targets} silent addresses in {span(case)}."
        if case["protocol"] in (ICMP, ICMPV6):
            return f"{source} swept {targets} addresses with pings in {span(case)}."
        service = f"port {ports.top[0]}" if ports.count == 1 else f"{ports} ports"
        protocol = PROTOCOL_NAMES[case["protocol"]].upper()
        return f"{source} tried {protocol} {service} on {targets} addresses in {span(case)}."

    def evidence(self, case: Case) -> dict[str, Any]:
        evidence = {
            "protocol": PROTOCOL_NAMES[case["protocol"]],
            "addresses": case.values["dst"].count,
        }
        return (
            evidence
            if case["protocol"] in (ARP, ICMP, ICMPV6)
            else evidence | {"ports": case.values["dst_port"].top}
        )

    def packet_filter(self, case: Case) -> str:
        protocol, ports = PROTOCOL_NAMES[case["protocol"]], case.values["dst_port"]
        if case["protocol"] == ARP:
            return f"arp.opcode == 1 && arp.src.proto_ipv4 == {case.hosts('src')}"
        by_port = case["protocol"] not in (ICMP, ICMPV6) and ports.count == len(ports.top)
        return all_of(
            hosts_filter(case, "src", "addr"),
            is_one_of(f"{protocol}.port", ports.top) if by_port else protocol,
        )
