"""Puts the surprising relations of one case into a finding."""

from collections.abc import Iterable, Sequence
from typing import Any

from wardwatch.addresses import address_text
from wardwatch.baseline.cases import Relation
from wardwatch.baseline.hours import HOUR_TICKS
from wardwatch.baseline.lessons import lesson_of
from wardwatch.baseline.surprise import FAINT, SIGNS
from wardwatch.detectors.finding import MAX_LISTED, Finding, Severity, Technique
from wardwatch.detectors.phrases import CHECK_WITH_STAFF, address_filter, counted, duration, size
from wardwatch.devices.contacts import service_text

_TECHNIQUES = {
    "beacon": Technique("T1071", "Application Layer Protocol"),
    "exfiltration": Technique("T1048", "Exfiltration Over Alternative Protocol"),
    "flood": Technique("T1499", "Endpoint Denial of Service"),
}
_ADVICE = (
    "Ask the device's owner or maker whether it was updated, serviced or set up anew. If so, dismiss this as a "
    f"false alarm, and the baseline learns it. If not, treat the source as compromised. {CHECK_WITH_STAFF}"
)
_FEW_CALLS = 3


def finding_of(relations: Sequence[Relation], threshold: float, detector: str) -> Finding:
    """The relations share their `kind`, `subject` and `alarming`, and the most surprising is first."""
    lead = relations[0]
    sources, targets = (_listed(address_text(one[end]) for one in relations) for end in ("source", "target"))
    others = len({(one["source"], one["target"], one["service"]) for one in relations}) - 1
    more = f", with {counted(others, 'more unusual contact')}" if others else ""
    severity = Severity.HIGH if lead["kind"] in ("beacon", "exfiltration") else Severity.MEDIUM
    return Finding(
        kind=lead["kind"],
        subject=address_text(lead["subject"]),
        detector=detector,
        severity=severity if lead["alarming"] else Severity.LOW,
        noticed=min(one["hour"] for one in relations) * HOUR_TICKS,
        first=min(one["first"] for one in relations),
        last=max(one["last"] for one in relations),
        sources=sources,
        targets=targets,
        summary=f"{_sentence(lead)}{more}.",
        evidence=_evidence(relations, threshold),
        advice=_ADVICE,
        technique=_TECHNIQUES.get(lead["kind"]),
        packet_filter=f"{address_filter('addr', sources)} && {address_filter('addr', targets)}",
        relations=tuple(map(lesson_of, relations)),
    )


def _sentence(lead: Relation) -> str:
    device, service = address_text(lead["address"]), service_text(lead["service"])
    peer = address_text(lead["peer"]) + (f" ({lead['domain']})" if lead["domain"] else "")
    is_new = [what for what in ("peer", "service") if lead[f"new_{what}"]]
    novelty = f", a new {' and '.join(is_new)} for {'it' if lead['outgoing'] else device}" if is_new else ""
    contact = f"{device} contacted {peer}" if lead["outgoing"] else f"{peer} contacted {device}"
    if lead["channel"] and lead["kind"] == "beacon":
        span, calls = lead["last"] - lead["first"], lead["total_flows"]
        rhythm = f"kept a channel open to {peer} on {service}"
        if calls > _FEW_CALLS:
            rhythm = f"called {peer} on {service} {calls:,} times, on average every {duration(span // (calls - 1))},"
        return f"{device} {rhythm} for {duration(span)}{novelty}"
    if lead["volume"] >= max(lead["rate"], FAINT):
        amount, usual, period = _against_usual(lead, "sent")
        return f"{device} sent {size(amount)} to {peer} on {service} in {period}{novelty}; the most before was {size(usual)}"
    if lead["rate"]:
        nouns = {"publishes": "MQTT messages", "flows": "connections", "packets": "packets"}
        name = next((name for name in nouns if _is_far_above_usual(lead, name)), "packets")
        amount, usual, period = _against_usual(lead, name)
        return f"{contact} on {service} with {amount:,} {nouns[name]} in {period}{novelty}; the most before was {usual:,}"
    if is_new:
        return f"{contact} on {service}{novelty}"
    return f"{contact} on {service} in {counted(lead['flagged'], 'flow')} that the site's model finds unusual"


def _is_far_above_usual(lead: Relation, name: str) -> bool:
    amount, usual, _ = _against_usual(lead, name)
    return amount >= 3 * max(usual, 10)


def _against_usual(lead: Relation, name: str) -> tuple[int, int, str]:
    periods = {f"peak_{name}": "five minutes", name: "an hour"}
    pairs = [(lead[key], lead[f"usual_{key}"], period) for key, period in periods.items()]
    return max(pairs, key=lambda pair: pair[0] / max(pair[1], 1))


def _evidence(relations: Sequence[Relation], threshold: float) -> dict[str, Any]:
    lead, signs = relations[0], {sign: max(one[sign] for one in relations) for sign in SIGNS}
    evidence: dict[str, Any] = {
        "score": round(max(one["score"] for one in relations), 1),
        "alarms_from": round(threshold, 1),
        "signs": [f"{name} {weight:.1f}" for name, weight in signs.items() if weight],
        "services": _listed(service_text(one["service"]) for one in relations),
    }
    if lead["sent"] is not None:
        evidence["bytes_sent"], evidence["connections"] = lead["total_sent"], lead["total_flows"]
        evidence["most_bytes_in_an_hour_before"] = lead["usual_sent"]
    if lead["flagged"]:
        evidence["flows_flagged_by_model"], evidence["nearest_simulated_attacks"] = (
            lead["flagged"],
            lead["labels"],
        )
    return evidence


def _listed(values: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(values))[:MAX_LISTED]
