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
from wardwatch.settings import Settings

_DATA_TYPES = [10, 65399]  # NULL, and the private type that iodine uses: nothing else asks for these
_ROOMY_TYPES = [5, 15, 16, 25, 33, *_DATA_TYPES]  # CNAME, MX, TXT, KEY and SRV answers have room for data too
_ENCODED_RUN, _RUN_IN_ROOMY_QUERY, _LONG_NAME = 16, 6, 50  # characters in a row with no dot or hyphen
_SHORT_NAME = 1 / 8  # the weight of a name that a content network or an inventory might use as well
_BLOCK_LIST_QUERY = r"^(\d{1,3}\.){4}"
# Reverse look-ups, and the reputation services that security products ask by design.
_NEVER_TUNNELS = (
    *("arpa", "sophosxl.net", "mcafee.com", "trendmicro.com", "e5.sk", "senderbase.org"),
    *("spamhaus.org", "spamhaus.net", "surbl.org", "uribl.com", "barracudabrts.com", "cymru.com"),
)
_SERVICE_LABEL = r"_(tcp|udp|tls|msdcs|dmarc|domainkey|spf|mta-sts|dns-sd|kerberos|acme-challenge)\."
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

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        domains = [domain.lower().strip(".*") for domain in _NEVER_TUNNELS + settings.trusted_domains]
        self._trusted = rf"(^|\.)({'|'.join(map(re.escape, domains))})$"
        self._longest_trusted = max(map(len, domains))

    def events(self, traffic: Traffic) -> pl.LazyFrame:
        name, longest_label, roomy = pl.col("text"), pl.col("value"), pl.col("code").is_in(_ROOMY_TYPES)
        shortest_run = pl.when(roomy).then(_RUN_IN_ROOMY_QUERY).otherwise(_ENCODED_RUN)
        queries = (
            traffic.messages(Kind.DNS_QUERY)
            .filter((longest_label >= shortest_run) | (name.str.len_bytes() >= 2 * _LONG_NAME))
            .filter(
                ~name.str.tail(self._longest_trusted + 1).str.contains(self._trusted),
                ~name.str.contains(_SERVICE_LABEL),
                ~name.str.contains(_BLOCK_LIST_QUERY),
            )
            .select("tick", "first", "last", "src", "dst", "digest", "code", "text")
            .collect(engine="in-memory")
        )
        carried, length = pl.col("carried"), pl.col("name_bytes")
        encoded, roomy_run = (
            carried.str.contains(f"[^.-]{{{run}}}") for run in (_ENCODED_RUN, _RUN_IN_ROOMY_QUERY)
        )
        weight = (
            pl.when(
                (encoded & (roomy | (length >= _LONG_NAME)))
                | (length >= 2 * _LONG_NAME)
                | pl.col("code").is_in(_DATA_TYPES)
            )
            .then(1.0)
            .when(encoded | (roomy & roomy_run))
            .then(_SHORT_NAME)
        )
        return (
            queries.lazy()
            .with_columns(domain=registered_domains(queries["text"]))
            .with_columns(carried=name.str.strip_suffix(pl.col("domain").fill_null("")))
            .with_columns(pl.col("domain").fill_null(_NO_DOMAIN), name_bytes=carried.str.len_bytes())
            .with_columns(weight=weight)
            .drop_nulls("weight")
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
