"""Data carried in DNS: many different encoded names under one domain."""

import re
from typing import Any

import polars as pl

from wardwatch.detectors.counting import CountingDetector
from wardwatch.detectors.finding import Severity, Technique
from wardwatch.detectors.ledger import Case
from wardwatch.detectors.phrases import CHECK_WITH_STAFF, all_of, hosts_filter, size, span
from wardwatch.flows.traffic import Traffic
from wardwatch.protocols.domains import registered_domains
from wardwatch.protocols.messages import Kind

# NULL, MX, TXT, KEY, SRV, CNAME, and the private type that iodine uses: their answers have room for data.
_ROOMY_TYPES = [10, 15, 16, 25, 33, 5, 65399]
_ENCODED_LABEL, _ENCODED_LABEL_IN_ROOMY_QUERY, _LONG_NAME = 16, 6, 50
_SHORT_NAME = 1 / 8  # the weight of a name that a content network might use as well
# Reverse look-ups, and the reputation services that security products ask by design.
_NEVER_TUNNELS = (
    *("arpa", "local", "sophosxl.net", "mcafee.com", "trendmicro.com", "e5.sk", "senderbase.org"),
    *("spamhaus.org", "spamhaus.net", "surbl.org", "uribl.com", "barracudabrts.com", "cymru.com"),
)
_SERVICE_LABEL = r"(^|\.)_(tcp|udp|tls|msdcs|dmarc|domainkey|spf|mta-sts|dns-sd|kerberos|acme-challenge)\."
_NO_DOMAIN = "no registered domain"


class DnsTunnel(CountingDetector):
    name = "dns-tunnel"
    kind = "tunnel"
    severity = Severity.HIGH
    technique = Technique("T1071.004", "Application Layer Protocol: DNS")
    advice = (
        "Find out who owns the domain. If it is not a product that you use, block it at your DNS resolver, and "
        f"treat the source as compromised; if it is, add it to trusted_domains. {CHECK_WITH_STAFF}"
    )
    counted_by = ("src", "domain")
    grouped_by = ("domain",)
    distinct = ("digest",)
    sums = ("name_bytes",)

    def events(self, traffic: Traffic) -> pl.LazyFrame:
        name, longest_label, roomy = pl.col("text"), pl.col("value"), pl.col("code").is_in(_ROOMY_TYPES)
        trusted = "|".join(
            re.escape(d.lower().strip(".*")) for d in _NEVER_TUNNELS + self.settings.trusted_domains
        )
        queries = (
            traffic.messages(Kind.DNS_QUERY)
            .filter(
                (
                    longest_label
                    >= pl.when(roomy).then(_ENCODED_LABEL_IN_ROOMY_QUERY).otherwise(_ENCODED_LABEL)
                )
                | (name.str.len_bytes() >= 2 * _LONG_NAME)
            )
            .filter(~name.str.contains(rf"(^|\.)({trusted})$"), ~name.str.contains(_SERVICE_LABEL))
            .collect(engine="in-memory")
        )
        domains = registered_domains(queries["text"])
        carried = name.str.len_bytes().cast(pl.Int64) - pl.col("domain").str.len_bytes().fill_null(0)
        return (
            queries.lazy()
            .with_columns(domain=domains)
            .filter(carried > _ENCODED_LABEL_IN_ROOMY_QUERY)
            .with_columns(
                pl.col("domain").fill_null(_NO_DOMAIN),
                name_bytes=carried,
                weight=pl.when(roomy | (carried >= _LONG_NAME)).then(1.0).otherwise(_SHORT_NAME),
            )
        )

    def sentence(self, case: Case) -> str:
        return (
            f"{case.hosts('src')} sent {case['events']:,} DNS queries with encoded names ({size(case['name_bytes'])}) "
            f"under {case['domain']} in {span(case)}."
        )

    def evidence(self, case: Case) -> dict[str, Any]:
        return {
            "domain": case["domain"],
            "queries": case["events"],
            "mean_encoded_length": round(case["name_bytes"] / case["events"]),
        }

    def packet_filter(self, case: Case) -> str:
        plain = re.fullmatch(r"[\w.-]+", case["domain"], re.ASCII)
        names = f'lower(dns.qry.name) contains ".{case["domain"]}"' if plain else "dns"
        return all_of(hosts_filter(case, "src", "addr"), names)
