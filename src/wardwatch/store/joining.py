"""Which stored incident a new finding belongs to, and what the two make together."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from wardwatch.baseline.relations import merged_relations, stays_within
from wardwatch.capture.packets import SECOND
from wardwatch.detectors.finding import MAX_LISTED
from wardwatch.incidents.incident import Incident
from wardwatch.store.incidents import CONFIRMED, Reviewed
from wardwatch.store.suppressions import detectors_of
from wardwatch.text import rfc3339

RECURS_WITHIN = 7 * 86_400 * SECOND
GOES_ON_WITHIN = 90 * 60 * SECOND  # a baseline's findings may grow only once an hour
_MAX_RELATIONS = 2000  # the busiest ports of a long scan are ever new
_OF_AN_EARLIER_TIME = re.compile(r", up to \d{4}-\d\d-\d\d \d\d:\d\d UTC\.$")


def continued(related: Iterable[Reviewed], found: Incident, live: bool) -> tuple[Reviewed, Incident] | None:
    """Among the stored incidents of its kind and subject, the one that it belongs to, and what that becomes.

    A verdict covers only what was judged: the same time, the same hosts and the same behaviour. For a live sensor the
    time runs on for as long as the incident does.
    """
    latest_first = sorted(related, key=lambda one: -one.incident.last_seen)
    judged = [one for one in latest_first if one.is_judged]
    for one in judged:
        old = one.incident
        if spans(old, found) and (old.covers(found) or (live and _is_part_of(old, found))):
            return one, old
    for one in latest_first:
        if not one.is_judged and _lie_within(RECURS_WITHIN, one.incident, found):
            return one, one.incident if live and _is_part_of(one.incident, found) else _joined(
                one.incident, found
            )
    for one in judged if live else ():
        old = one.incident
        # What a sensor reports starts when it first saw the subject, so only its end tells a recurrence.
        if old.first_seen <= found.last_seen <= old.last_seen + GOES_ON_WITHIN:
            if one.status == CONFIRMED and _is_more_of_the_same(old, found):
                return one, _joined(old, found)
            if old.covers(replace(found, relations=[])) and stays_within(found.relations, old.relations):
                # Its amounts stay as they were judged, or the allowance would creep upwards.
                first, last = min(old.first_seen, found.first_seen), max(old.last_seen, found.last_seen)
                return one, replace(old, first_seen=first, last_seen=last)
    return None


def _lie_within(gap: int, one: Incident, other: Incident) -> bool:
    return other.first_seen - gap <= one.last_seen and other.last_seen + gap >= one.first_seen


def spans(whole: Incident, part: Incident) -> bool:
    return whole.first_seen <= part.first_seen and part.last_seen <= whole.last_seen


def _is_part_of(old: Incident, new: Incident) -> bool:
    """As when a sensor reads some of its traffic again after a restart, or a second sensor saw less of it."""
    is_shorter = (old.first_seen, old.last_seen) != (new.first_seen, new.last_seen)
    is_less = new.magnitude <= old.magnitude and (is_shorter or new.magnitude < old.magnitude)
    return (
        spans(old, new) and is_less and new.detector in detectors_of(old) and _is_more_of_the_same(old, new)
    )


def _is_more_of_the_same(old: Incident, new: Incident) -> bool:
    """No graver, and with no other hosts, unless it already had more than it lists."""
    sides = (old.sources, new.sources), (old.targets, new.targets)
    known = {*old.sources, *old.targets}
    return new.severity <= old.severity and all(
        len(was) >= MAX_LISTED or set(now) <= known for was, now in sides
    )


def _joined(old: Incident, new: Incident) -> Incident:
    lead = max(old, new, key=lambda one: (one.severity, one.last_seen, one.magnitude, -one.first_seen))
    other = new if lead is old else old
    lists: dict[str, Any] = {
        name: list(dict.fromkeys(getattr(lead, name) + getattr(other, name)))[:MAX_LISTED]
        for name in ("sources", "targets", "devices")
    }
    others = _other_findings(lead, other)
    relations = (
        old.relations if old.relations == new.relations else merged_relations(old.relations + new.relations)
    )
    return replace(
        lead,
        id=old.id,
        evidence=lead.evidence | ({"other_findings": others} if others else {}),
        magnitude=max(old.magnitude, new.magnitude),
        first_seen=min(old.first_seen, new.first_seen),
        last_seen=max(old.last_seen, new.last_seen),
        relations=relations
        if len(relations) <= _MAX_RELATIONS
        else max(old.relations, new.relations, key=len),
        **lists,
    )


def _other_findings(lead: Incident, other: Incident) -> list[dict[str, Any]]:
    own = lead.evidence.get("other_findings", [])
    told = [{"detector": other.detector, "summary": other.summary}, *other.evidence.get("other_findings", [])]
    if _lie_within(0, lead, other):  # the same traffic, so only other times and other detectors add anything
        detectors = detectors_of(lead)
        told = [one for one in told if _is_dated(one) or one["detector"] not in detectors]
    else:
        when = f", up to {rfc3339(other.last_seen)[:16].replace('T', ' ')} UTC."
        told = [
            one if _is_dated(one) else one | {"summary": one["summary"].removesuffix(".") + when}
            for one in told
        ]
    summaries = {finding["summary"] for finding in own}
    return [*own, *(one for one in told if one["summary"] not in summaries)][:MAX_LISTED]


def _is_dated(finding: dict[str, Any]) -> bool:
    return bool(_OF_AN_EARLIER_TIME.search(finding["summary"]))
