"""Many failed logins from one host, over SSH, MQTT or Telnet."""

from typing import Any

import polars as pl

from wardwatch.detectors.counting import CountingDetector
from wardwatch.detectors.finding import Severity, Technique
from wardwatch.detectors.ledger import Case
from wardwatch.detectors.phrases import CHECK_WITH_STAFF, all_of, between, is_one_of, span
from wardwatch.flows.traffic import Traffic
from wardwatch.protocols.messages import App, Kind

_MOST_PER_CONNECTION = 2  # an SSH client may offer many keys that the server does not know


class PasswordGuessing(CountingDetector):
    name = "password-guessing"
    kind = "brute-force"
    severity = Severity.HIGH
    technique = Technique("T1110.001", "Brute Force: Password Guessing")
    advice = (
        "Look in the target's log for a login that succeeded from this source, and change that account's "
        f"password. Then find out whose computer the source is. {CHECK_WITH_STAFF}"
    )
    counted_by = ("src",)
    grouped_by = ("src", "app")
    distinct = ("guess",)
    sums = ("value",)
    listed = ("dst_port",)
    expected_of = ("scanners",)

    def events(self, traffic: Traffic) -> pl.LazyFrame:
        """A device that retries one outdated password is not guessing. Where guesses are hidden, each counts."""
        digest = pl.col("digest")
        return traffic.messages(Kind.LOGIN_FAILED).with_columns(
            guess=pl.struct(
                "dst", pl.when(digest != 0).then(digest).otherwise(pl.col("time") + pl.col("src_port"))
            ),
            weight=pl.col("value").clip(upper_bound=_MOST_PER_CONNECTION),
        )

    def sentence(self, case: Case) -> str:
        return (
            f"{case.hosts('src')} failed to log in to {case.hosts('dst')} over {App(case['app']).label} "
            f"{case['value']:,} times in {span(case)}."
        )

    def evidence(self, case: Case) -> dict[str, Any]:
        return {
            "protocol": App(case["app"]).name.lower(),
            "failed_logins": case["value"],
            "ports": case.values["dst_port"].top,
        }

    def packet_filter(self, case: Case) -> str:
        return all_of(between(case), is_one_of("tcp.port", case.values["dst_port"].top))
