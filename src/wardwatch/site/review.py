"""An engineer's review of a site's incidents and devices. Each change is audited in its own transaction."""

import time
from dataclasses import asdict
from typing import Any

import polars as pl
from sqlalchemy import Connection

from wardwatch.baseline.detector import BaselineDetector
from wardwatch.baseline.notices import NOTICES
from wardwatch.detectors.learned import LearnedModel
from wardwatch.detectors.registry import DETECTORS
from wardwatch.devices.device import CRITICALITIES, Asset, Device
from wardwatch.errors import InputError
from wardwatch.site.folder import Site
from wardwatch.store import decisions, devices, incidents, standing
from wardwatch.store.audit import record_event
from wardwatch.store.decisions import COMMENT, CONFIRM, DISMISS, SUPPRESS, Decision
from wardwatch.store.device_queries import find_device
from wardwatch.store.incident_queries import search_incidents
from wardwatch.store.incidents import FALSE_ALARM, Reviewed
from wardwatch.store.suppressions import Scope
from wardwatch.text import printable

DISMISSAL_REASONS = (FALSE_ALARM, "authorised", "duplicate")
_DETECTORS = {detector.name for detector in (*DETECTORS, BaselineDetector, LearnedModel)} | set(NOTICES)
MAX_NOTE, MAX_DAYS, MAX_NAME = 2000, 3650, 200


class Review:
    def __init__(self, site: Site) -> None:
        self._site, self._network = site, site.network

    def incidents(self) -> list[Reviewed]:
        """The gravest first, and among those the latest."""
        with self._site.reading() as connection:
            return search_incidents(connection, self._network, limit=None).items

    def incident(self, start_of_id: str) -> tuple[Reviewed, pl.DataFrame | None]:
        """With its sample of flows."""
        with self._site.reading() as connection:
            found = incidents.find_incident(connection, self._network, start_of_id)
            return found, incidents.load_flows(connection, found.incident.id)

    def decisions(self, incident_id: str | None = None) -> list[tuple[Decision, int]]:
        """Each with the number of incidents that it hides, if it is a suppression."""
        with self._site.reading() as connection:
            made = decisions.load_decisions(connection, self._network, incident_id)
            hidden = standing.hidden_counts(connection) if any(one.scope for one in made) else {}
        return [(decision, hidden.get(decision.number, 0)) for decision in made]

    def confirm(self, start_of_id: str, author: str, note: str | None = None) -> Decision:
        return self._decide(CONFIRM, author, start_of_id, note=note and _limited(note))

    def dismiss(self, start_of_id: str, reason: str, author: str, note: str | None = None) -> Decision:
        if reason not in DISMISSAL_REASONS:
            raise InputError(f"the reason for a dismissal is one of {', '.join(DISMISSAL_REASONS)}")
        return self._decide(DISMISS, author, start_of_id, reason=reason, note=note and _limited(note))

    def comment(self, start_of_id: str, text: str, author: str) -> Decision:
        if not text.strip():
            raise InputError("a comment needs some text")
        return self._decide(COMMENT, author, start_of_id, note=_limited(text))

    def suppress(self, scope: Scope, reason: str, author: str, days: float) -> Decision:
        if not reason.strip() or not 0 < days <= MAX_DAYS:
            raise InputError(
                f"a suppression needs a reason, and lasts for more than 0 and at most {MAX_DAYS:,} days"
            )
        if scope.detector and scope.detector not in _DETECTORS:
            raise InputError(f"there is no detector '{scope.detector}'")
        expires = int(time.time() + days * 86_400)
        return self._decide(
            SUPPRESS, author, None, scope=asdict(scope), reason=_limited(reason), expires=expires
        )

    def undo(self, number: int, author: str) -> Decision:
        with self._site.store.writing() as connection:
            decision = decisions.undo_decision(connection, self._network, number, author)
            standing.apply_decision(connection, self._network, decision)
            _audit(connection, "undo", decision, author)
            return decision

    def edit_device(self, mac_or_address: str, edit: Asset, author: str) -> Device:
        """Takes the place of the device's earlier edit. Where a field is empty, the asset list speaks."""
        fields = {name: (text or "").strip() for name, text in asdict(edit).items()}
        fields["criticality"] = fields["criticality"].lower()
        if fields["criticality"] not in ("", *CRITICALITIES):
            raise InputError(f"a criticality is one of {', '.join(CRITICALITIES)}")
        if max(map(len, fields.values())) > MAX_NAME:
            raise InputError(f"a name or location has at most {MAX_NAME} characters")
        edit = Asset(**{name: printable(text) or None for name, text in fields.items()})
        with self._site.store.writing() as connection:
            key = find_device(connection, self._network, mac_or_address).id
            devices.edit_device(connection, self._network, key, edit)
            told = [f"{name} {text or 'as listed'}" for name, text in fields.items()]
            record_event(connection, "edit device", key, "; ".join([*told, f"by {author}"]))
            return find_device(connection, self._network, key)

    def _decide(self, action: str, author: str, start_of_id: str | None, **details: Any) -> Decision:
        with self._site.store.writing() as connection:
            if start_of_id is not None:
                details["incident"] = incidents.find_incident(
                    connection, self._network, start_of_id
                ).incident.id
            decision = decisions.record_decision(connection, self._network, action, author, **details)
            standing.apply_decision(connection, self._network, decision)
            _audit(connection, action, decision, author)
            return decision


def _audit(connection: Connection, action: str, decision: Decision, author: str) -> None:
    """Notes and comments are left out, since the trail is exported and can never be corrected."""
    name, scope = f"decision {decision.number}", str(Scope(**decision.scope)) if decision.scope else None
    detail = "; ".join(filter(None, (f"{name}: {decision.action}", scope, decision.reason, f"by {author}")))
    record_event(connection, action, decision.incident or name, detail)


def _limited(text: str) -> str:
    lines = text.strip().splitlines()
    if len("\n".join(lines)) > MAX_NOTE:
        raise InputError(f"a note, comment or reason has at most {MAX_NOTE:,} characters")
    return "\n".join(map(printable, lines))
