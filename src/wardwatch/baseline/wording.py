"""Puts the surprising hours of one client's relations into a finding."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from wardwatch.addresses import address_text
from wardwatch.baseline.hours import HOUR_TICKS
from wardwatch.baseline.lessons import lessons_in
from wardwatch.baseline.surprise import FAINT, SIGNS
from wardwatch.detectors.finding import MAX_LISTED, Finding, Severity, Technique
from wardwatch.detectors.phrases import CHECK_WITH_STAFF, address_filter, counted, duration, size
from wardwatch.devices.contacts import service_text

Row = Mapping[str, Any]

_TECHNIQUES = {
    "beacon": Technique("T1071", "Application Layer Protocol"),
    "exfiltration": Technique("T1048", "Exfiltration Over Alternative Protocol"),
    "flood": Technique("T1499", "Endpoint Denial of Service"),
}
_ADVICE = (
    "Ask the device's owner or maker whether it was updated, serviced or set up anew. If so, dismiss this as a false "
    f"alarm, and the baseline learns it. If not, treat the source as compromised. {CHECK_WITH_STAFF}"
)
_NOUNS = {"flows": "connections", "publishes": "MQTT messages", "packets": "packets"}


def finding_of(rows: pl.DataFrame, threshold: float, detector: str) -> Finding:
    """The rows share their `kind`, `subject` and `alarming`, and have `source` and `target` addresses."""
    rows = rows.sort("weight", "outgoing", "last", "peer", "service", descending=True)
    lead = rows.row(0, named=True)
    same = rows.filter(pl.col(name) == pl.first(name) for name in ("device", "peer", "service", "outgoing"))
    sources, targets = (
        list(map(address_text, rows[end].unique(maintain_order=True)[:MAX_LISTED]))
        for end in ("source", "target")
    )
    signs = {sign: round(weight, 1) for sign in SIGNS if (weight := rows.select(pl.max(sign)).item())}
    first, last, hour, score = rows.select(
        pl.min("first"), pl.max("last"), pl.min("hour"), pl.max("score")
    ).row(0)
    others = rows.n_unique(["source", "target", "service"]) - 1
    more = f", with {counted(others, 'more contact')} of the kind" if others else ""
    evidence = {
        "score": round(score, 1),
        "alarms_from": round(threshold, 1),
        "signs": [f"{name} {weight}" for name, weight in signs.items()],
    }
    evidence |= {
        "services": list(map(service_text, rows["service"].unique(maintain_order=True)[:MAX_LISTED]))
    }
    return Finding(
        kind=lead["kind"],
        subject=address_text(lead["subject"]),
        detector=detector,
        severity=(Severity.HIGH if lead["kind"] in ("beacon", "exfiltration") else Severity.MEDIUM)
        if lead["alarming"]
        else Severity.LOW,
        noticed=hour * HOUR_TICKS,
        first=first,
        last=last,
        sources=sources,
        targets=targets,
        summary=f"{_sentence(lead, same)}{more}.",
        evidence=evidence | _amounts(same),
        advice=_ADVICE,
        technique=_TECHNIQUES.get(lead["kind"]),
        packet_filter=f"{address_filter('addr', sources)} && {address_filter('addr', targets)}",
        relations=lessons_in(rows),
    )


def _sentence(lead: Row, same: pl.DataFrame) -> str:
    device, service = address_text(lead["address"]), service_text(lead["service"])
    peer = address_text(lead["peer"]) + (
        f" ({lead['domain']})" if lead["domain"] and not lead["inside"] else ""
    )
    most = same.select(pl.exclude("label", "domain").max()).row(0, named=True)
    total = same.select(pl.col("flows", "sent").sum(), span=pl.max("last") - pl.min("first")).row(
        0, named=True
    )
    is_new = [what for what, sign in (("peer", "new_peer"), ("service", "new_service")) if most[sign]]
    novelty = f", a new {' and '.join(is_new)} for {'it' if lead['outgoing'] else device}" if is_new else ""
    contact = f"{device} contacted {peer}" if lead["outgoing"] else f"{peer} contacted {device}"
    if most["channel"] and lead["kind"] == "beacon":
        rhythm = f"kept a channel open to {peer} on {service}"
        if total["flows"] > 3:
            rhythm = f"called {peer} on {service} {total['flows']:,} times, on average every {duration(total['span'] // (total['flows'] - 1))},"
        return f"{device} {rhythm} for {duration(total['span'])}{novelty}"
    if most["volume"] >= max(most["rate"], FAINT):
        amount, usual, period = _against_usual(most, "sent")
        return f"{device} sent {size(amount)} to {peer} on {service} in {period}{novelty}; the most before was {size(usual)}"
    if most["rate"]:
        name = max(
            _NOUNS,
            key=lambda name: (
                (name != "packets" or most["flows"] + most["publishes"] < 100) * _ratio(most, name)
            ),
        )
        amount, usual, period = _against_usual(most, name)
        return f"{contact} on {service} with {amount:,} {_NOUNS[name]} in {period}{novelty}; the most before was {usual:,}"
    if is_new:
        return f"{contact} on {service}{novelty}"
    return f"{contact} on {service} in {counted(int(same['flagged'].sum()), 'flow')} that the site's model finds unlike its ordinary traffic"


def _ratio(most: Row, name: str) -> float:
    amount, usual, _ = _against_usual(most, name)
    return amount / max(usual, 1)


def _against_usual(most: Row, name: str) -> tuple[int, int, str]:
    periods = [
        (most[key], most[f"usual_{key}"], period)
        for key, period in ((f"peak_{name}", "five minutes"), (name, "an hour"))
    ]
    return max(periods, key=lambda period: period[0] / max(period[1], 1))


def _amounts(same: pl.DataFrame) -> dict[str, Any]:
    amounts: dict[str, Any] = {}
    if same["sent"].is_not_null().any():
        amounts |= same.select(
            bytes_sent=pl.sum("sent"),
            most_bytes_in_an_hour_before=pl.max("usual_sent"),
            connections=pl.sum("flows"),
        ).row(0, named=True)
    if same["flagged"].sum():
        amounts |= {
            "flows_flagged_by_model": same["flagged"].sum(),
            "model_labels": same["label"].drop_nulls().unique().sort().to_list(),
        }
    return amounts
