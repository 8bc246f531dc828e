"""Contact with an address or a domain on one of the site's lists."""

from dataclasses import replace
from enum import IntEnum
from typing import Any

import polars as pl

from wardwatch.addresses import address_text
from wardwatch.capture.packets import ARP
from wardwatch.detectors.counting import CountingDetector
from wardwatch.detectors.finding import Finding, Severity, Technique
from wardwatch.detectors.indicators import Indicators
from wardwatch.detectors.ledger import Case
from wardwatch.detectors.phrases import CHECK_WITH_STAFF, between, span
from wardwatch.detectors.signs import IS_ICMP_ERROR
from wardwatch.flows.state import State
from wardwatch.flows.traffic import Traffic
from wardwatch.protocols.messages import Kind
from wardwatch.settings import PRIVATE_NETWORKS, Settings


class Contact(IntEnum):
    CALLED = 0  # a host sent to a listed address
    NAMED = 1  # a host looked up a listed domain, or asked for it in a TLS hello
    LET_IN = 2  # a listed address was answered
    KNOCKED = 3  # a listed address tried in vain, as they do all day at any public address


_GRADES = {
    Contact.CALLED: ("beacon", Severity.HIGH),
    Contact.NAMED: ("beacon", Severity.HIGH),
    Contact.LET_IN: ("anomaly", Severity.MEDIUM),
    Contact.KNOCKED: ("scan", Severity.LOW),
}


class BadList(CountingDetector):
    name = "bad-list"
    kind = "beacon"
    severity = Severity.HIGH
    technique = Technique("T1071", "Application Layer Protocol")
    advice = (
        "Find out why the entry is on the list, and whether it still belongs there. If it does, treat the host as "
        f"compromised, and block the entry at your firewall or DNS resolver. {CHECK_WITH_STAFF}"
    )
    counted_by = ("host", "contact")
    grouped_by = ("host", "contact")
    listed = ("entry", "list")

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        lists = settings.signatures.lists
        self._indicators = Indicators(lists, (*settings.inside, *PRIVATE_NETWORKS)) if lists else None

    def advance(self, traffic: Traffic) -> None:
        if self._indicators:
            super().advance(traffic)

    def events(self, traffic: Traffic) -> pl.LazyFrame:
        assert self._indicators
        flows = traffic.activity.filter(pl.col("protocol") != ARP, ~pl.col("to_group"))
        flows = flows.with_columns(
            self._indicators.list_of_addresses(flows[end]).alias(f"{end}_list") for end in ("src", "dst")
        )
        state, called = pl.col("state"), pl.col("dst_list").is_not_null()
        answered = (state == State.ANSWERED.value) | (state >= State.ESTABLISHED.value)
        contact = (
            pl.when(called & pl.col("src_spoke"))
            .then(Contact.CALLED.value)
            .when(~called & answered & pl.col("src_spoke"))
            .then(Contact.LET_IN.value)
            .otherwise(Contact.KNOCKED.value)
        )
        columns = ("tick", "first", "last", "src", "dst")
        contacts = flows.filter(called | pl.col("src_list").is_not_null(), ~IS_ICMP_ERROR).select(
            *columns,
            entry=pl.lit(""),
            list=pl.coalesce("dst_list", "src_list"),
            host=pl.when(called).then("src").otherwise("dst"),
            contact=contact,
        )
        names = (
            traffic.messages(Kind.DNS_QUERY, Kind.PEER_NAME)
            .select(*columns, "text")
            .collect(engine="in-memory")
        )
        # Only the list's own entry is kept of a name, whose first labels may carry anything.
        named = self._indicators.listed_names(names).select(
            *columns, "entry", "list", host="src", contact=Contact.NAMED.value
        )
        return pl.concat([contacts, named]).sort("tick", maintain_order=True).with_columns(weight=1).lazy()

    def sentence(self, case: Case) -> str:
        host, lists = address_text(case["host"]), " and ".join(case.values["list"].top)
        if case["contact"] == Contact.NAMED:
            entries = case.values["entry"]
            domains = " and ".join(entries.top) if entries.count <= 2 else f"{entries} domains"
            return f"{host} asked for {domains}, listed in {lists}, over {span(case)}."
        if case["contact"] == Contact.CALLED:
            return f"{host} contacted {case.hosts('dst', 'addresses')}, listed in {lists}, over {span(case)}."
        peers = (
            case.hosts("src", "addresses")
            if host in case.addresses("dst")
            else case.hosts("dst", "addresses")
        )
        if case["contact"] == Contact.LET_IN:
            return f"{host} answered {peers}, listed in {lists}, over {span(case)}."
        return f"{peers}, listed in {lists}, tried to reach {host} in vain."

    def evidence(self, case: Case) -> dict[str, Any]:
        domains = {"domains": case.values["entry"].top} if case["contact"] == Contact.NAMED else {}
        return {"lists": case.values["list"].top, **domains, "contacts": case["events"]}

    def packet_filter(self, case: Case) -> str:
        return between(case) or "ip || ipv6"

    def _finding(self, case: Case) -> Finding:
        (kind, severity), host = _GRADES[Contact(case["contact"])], address_text(case["host"])
        finding = super()._finding(case)
        return replace(
            finding,
            kind=kind,
            severity=severity,
            subject=host if kind == "beacon" else f"outsiders toward {host}",
            technique=finding.technique if kind == "beacon" else None,
            relations=tuple(f"{self.name} {entry}" for entry in case.values["entry"].top if entry)
            or (self.name,),
        )
