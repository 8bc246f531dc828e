"""Suricata's alerts, as findings. Of an alert only its rule, time, addresses and verdict are ever read."""

from dataclasses import replace
from typing import Any

import polars as pl

from wardwatch.addresses import address_column, address_text, within
from wardwatch.detectors.counting import CountingDetector
from wardwatch.detectors.finding import Finding, Severity
from wardwatch.detectors.ledger import Case
from wardwatch.detectors.phrases import CHECK_WITH_STAFF, between, counted, span
from wardwatch.flows.traffic import Traffic
from wardwatch.logs.playing import LoggedTraffic
from wardwatch.settings import Settings

# The first that matches a rule's name or its class.
_KINDS = {
    "tunnel": r"tunnel|dnscat|iodine",
    "exfiltration": r"exfil",
    "beacon": r"\b(trojan|malware|cnc|c2|c&c|botnet|beacon|check-?in)\b|command and control",
    "brute-force": r"brute.?force|password guess|(login|logon|auth\w*) fail",
    "flood": r"\bd?dos\b|flood|denial of service",
    "scan": r"scan|sweep|\bnmap\b",
}
# The engine's own events about odd packets, and rules that only take note of something.
_NOISY_RULE = r"^(SURICATA |(ET|ETPRO|GPL) (INFO|ICMP_INFO|HUNTING|GAMES|CHAT) )"
_NOISY_CLASSES = ["Generic Protocol Command Decode", "Not Suspicious Traffic", "Unknown Traffic"]
_REPUTATION_RULE = r"^ET (CINS|DROP|COMPROMISED|TOR|3CORESec|DSHIELD) "
_NOISE, _KNOCKS = "noise", "knocks"  # stand for kinds
_SEVERITIES = {1: Severity.HIGH.value, 2: Severity.MEDIUM.value}


class SuricataAlerts(CountingDetector):
    name = "suricata-alerts"
    kind = "anomaly"
    severity = Severity.MEDIUM
    technique = None
    advice = (
        "Look up the rule by its id, and the alert's packet in Suricata's own log. If the rule does not fit your "
        f"network, add its id to ignored_rules. {CHECK_WITH_STAFF}"
    )
    counted_by = ("host", "rule")
    grouped_by = ("host", "sort", "grade")
    sums = ("blocked",)
    listed = ("rule", "text")
    expected_of = ("scanners",)

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._alerts = pl.DataFrame()

    def advance(self, traffic: Traffic) -> None:
        """Nothing is done until the first alert."""
        if isinstance(traffic, LoggedTraffic) and traffic.alerts.height:
            self._alerts = traffic.alerts
        if self._alerts.width:
            super().advance(traffic)
            self._alerts = self._alerts.clear()

    def events(self, traffic: Traffic) -> pl.LazyFrame:
        alerts, text, priority = self._alerts, pl.col("text"), pl.col("priority")
        ends = {
            end: address_column(*(alerts[f"{end}_{half}"].to_numpy() for half in ("high", "low")))
            for end in ("src", "dst")
        }
        from_outside = ~within(pl.col("src"), self.settings.inside)
        inbound = from_outside & within(pl.col("dst"), self.settings.inside)
        words = (text + " " + pl.col("category")).str.to_lowercase()
        # Any public address is tried all day by thousands of hosts. Those make one notice, not an alarm each.
        sort = pl.coalesce(
            pl.when(
                (text.str.contains(_NOISY_RULE) | pl.col("category").is_in(_NOISY_CLASSES)) & (priority > 1)
            ).then(pl.lit(_NOISE)),
            pl.when(
                from_outside,
                priority > 1,
                pl.col("unanswered") | text.str.contains(_REPUTATION_RULE),
                ~words.str.contains(_KINDS["flood"]),
            ).then(pl.lit(_KNOCKS)),
            *(pl.when(words.str.contains(pattern)).then(pl.lit(kind)) for kind, pattern in _KINDS.items()),
            pl.lit(self.kind),
        )
        about_target = pl.col("sort").is_in(["flood", _KNOCKS])
        about_target |= inbound & pl.col("sort").is_in(["beacon", "exfiltration", "tunnel"])
        is_minor = pl.col("sort").is_in([_NOISE, _KNOCKS])
        grade = priority.replace_strict(_SEVERITIES, default=Severity.LOW.value)
        return (
            alerts.lazy()
            .with_columns(**ends, first="start", last="start", weight=1)
            .filter(~pl.col("rule").is_in(self.settings.signatures.ignored_rules))
            .with_columns(sort=sort)
            .with_columns(
                host=pl.when(pl.col("sort") == _NOISE)
                .then(pl.lit(0, pl.UInt128))
                .when(about_target)
                .then("dst")
                .otherwise("src"),
                grade=pl.when(is_minor).then(Severity.LOW.value).otherwise(grade),
            )
        )

    def sentence(self, case: Case) -> str:
        rules = case.values["text"]
        others = f" and {counted(rules.count - 1, 'other rule')}" if rules.count > 1 else ""
        return (
            f"Suricata raised {counted(case['events'], 'alert')} on traffic from {case.hosts('src', 'addresses')} to "
            f"{case.hosts('dst', 'addresses')} in {span(case)}: {rules.top[0]}{others}."
        )

    def evidence(self, case: Case) -> dict[str, Any]:
        rules = {"rule_ids": case.values["rule"].top, "rules": case.values["text"].top}
        return {"alerts": case["events"], "blocked": case["blocked"], **rules}

    def packet_filter(self, case: Case) -> str:
        return between(case) or "ip || ipv6"

    def _finding(self, case: Case) -> Finding:
        finding, host = super()._finding(case), address_text(case["host"])
        kind, subject = {
            _NOISE: (self.kind, "Suricata's informational rules"),
            _KNOCKS: ("scan", f"outsiders toward {host}"),
        }.get(case["sort"], (case["sort"], host))
        is_expected = finding.severity == Severity.INFO
        return replace(
            finding,
            kind=kind,
            subject=subject + str(finding.subject).removeprefix(str(case["host"])),
            severity=Severity.INFO if is_expected else Severity(case["grade"]),
            relations=tuple(f"{self.name} {rule}" for rule in case.values["rule"].top),
        )
