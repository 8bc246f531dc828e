"""An engineer's review of a site's incidents."""

import time
from collections import Counter
from dataclasses import asdict, dataclass

import polars as pl
from sqlalchemy import Connection

from wardwatch.baseline.detector import BaselineDetector
from wardwatch.baseline.notices import NOTICES
from wardwatch.detectors.learned import LearnedModel
from wardwatch.detectors.registry import DETECTORS
from wardwatch.errors import InputError
from wardwatch.incidents.incident import Incident
from wardwatch.site.folder import Site
from wardwatch.site.suppressions import Scope, scopes_in_force
from wardwatch.store import decisions, incidents
from wardwatch.store.decisions import CONFIRM, DISMISS, SUPPRESS, Decision
from wardwatch.store.incidents import StoredIncident
from wardwatch.text import printable

FALSE_ALARM, REPEATS_FALSE_ALARM = "false-alarm", "repeats a false alarm"
DISMISSAL_REASONS = (FALSE_ALARM, "authorised", "duplicate")
OPEN, CONFIRMED, DISMISSED, SUPPRESSED = "open", "confirmed", "dismissed", "suppressed"
_DETECTORS = {detector.name for detector in (*DETECTORS, BaselineDetector, LearnedModel)} | set(NOTICES)
MAX_NOTE, MAX_DAYS = 2000, 3650


@dataclass(frozen=True)
class Reviewed:
    incident: Incident
    revision: int
    status: str
    reason: str | None = None
    suppression: int | None = None

    @property
    def is_hidden(self) -> bool:
        return self.status in (DISMISSED, SUPPRESSED)


class Standing:
    """The decisions that stand at one moment, and what they make of an incident."""

    def __init__(self, connection: Connection, network: str) -> None:
        self._scopes = scopes_in_force(decisions.load_decisions(connection))
        judged = incidents.load_incidents(connection, network, judged_only=True)
        self.false_alarms = [one.incident for one in judged if one.reason == FALSE_ALARM]
        self.confirmed = [one.incident for one in judged if one.verdict == CONFIRM]

    def review(self, stored: StoredIncident) -> Reviewed:
        incident, revision = stored.incident, stored.revision
        if stored.verdict:
            return Reviewed(
                incident, revision, CONFIRMED if stored.verdict == CONFIRM else DISMISSED, stored.reason
            )
        if any(false_alarm.covers(incident) for false_alarm in self.false_alarms):
            return Reviewed(incident, revision, DISMISSED, REPEATS_FALSE_ALARM)
        number = next((number for number, scope in self._scopes.items() if scope.holds(incident)), None)
        return Reviewed(incident, revision, OPEN if number is None else SUPPRESSED, suppression=number)


class Review:
    def __init__(self, site: Site) -> None:
        self._store, self._network = site.store, site.network

    def incidents(self) -> list[Reviewed]:
        """The gravest first, and among those the latest."""
        with self._store.reading() as connection:
            standing = Standing(connection, self._network)
            reviewed = map(standing.review, incidents.load_incidents(connection, self._network))
            return sorted(
                reviewed, key=lambda one: (-one.incident.severity, -one.incident.last_seen, one.incident.id)
            )

    def incident(self, start_of_id: str) -> tuple[Reviewed, pl.DataFrame | None]:
        """With its sample of flows."""
        with self._store.reading() as connection:
            stored = incidents.find_incident(connection, self._network, start_of_id)
            return Standing(connection, self._network).review(stored), incidents.load_flows(
                connection, stored.incident.id
            )

    def decisions(self) -> list[tuple[Decision, int]]:
        """Each with the number of incidents that it hides, if it is a suppression."""
        hidden = Counter(one.suppression for one in self.incidents())
        with self._store.reading() as connection:
            return [(decision, hidden[decision.number]) for decision in decisions.load_decisions(connection)]

    def confirm(self, start_of_id: str, author: str, note: str | None = None) -> Decision:
        return self._judge(start_of_id, CONFIRM, None, author, note)

    def dismiss(self, start_of_id: str, reason: str, author: str, note: str | None = None) -> Decision:
        if reason not in DISMISSAL_REASONS:
            raise InputError(f"the reason for a dismissal is one of {', '.join(DISMISSAL_REASONS)}")
        return self._judge(start_of_id, DISMISS, reason, author, note)

    def suppress(self, scope: Scope, reason: str, author: str, days: float) -> Decision:
        if not reason.strip() or not 0 < days <= MAX_DAYS:
            raise InputError(
                f"a suppression needs a reason, and lasts for more than 0 and at most {MAX_DAYS:,} days"
            )
        if scope.detector and scope.detector not in _DETECTORS:
            raise InputError(f"there is no detector '{scope.detector}'")
        details = {
            "scope": asdict(scope),
            "reason": _limited(reason),
            "expires": int(time.time() + days * 86_400),
        }
        with self._store.writing() as connection:
            return decisions.record_decision(connection, SUPPRESS, author, **details)

    def undo(self, number: int, author: str) -> Decision:
        with self._store.writing() as connection:
            return decisions.undo_decision(connection, number, author)

    def _judge(
        self, start_of_id: str, action: str, reason: str | None, author: str, note: str | None
    ) -> Decision:
        with self._store.writing() as connection:
            incident = incidents.find_incident(connection, self._network, start_of_id).incident
            details = {"incident": incident.id, "reason": reason, "note": note and _limited(note)}
            return decisions.record_decision(connection, action, author, **details)


def _limited(text: str) -> str:
    if len(text) > MAX_NOTE:
        raise InputError(f"a note or reason has at most {MAX_NOTE:,} characters")
    return printable(text)
