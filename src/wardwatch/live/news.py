"""Picks out of the detectors' findings what the store has not heard yet."""

import time
from collections.abc import Iterable, Sequence

from wardwatch.baseline.detector import BaselineDetector
from wardwatch.baseline.notices import NOTICES
from wardwatch.capture.packets import SECOND
from wardwatch.incidents.incident import ALARM, Incident

HOUR = 3600 * SECOND
# The baseline waits this long, as a rule may yet explain the same traffic in better words.
_HELD_BACK = 120 * SECOND
# A connection counts for the site's model only once it has been idle for three hours.
_FRESH_FOR = 4 * HOUR
_WHOLE_FOR = 20 * HOUR  # none of so young an incident has been forgotten
_ALARM_SECONDS, _NOTICE_SECONDS = 5, 60
_OF_THE_BASELINE = {BaselineDetector.name, *NOTICES}


class News:
    def __init__(self) -> None:
        self._kept: dict[tuple[str, str], Incident] = {}
        self._quiet_until: dict[tuple[str, str], float] = {}
        self._reviewed = 0

    def grown(self, incidents: Iterable[Incident]) -> list[Incident]:
        """Those that are new, later or graver."""
        return [
            one
            for one in incidents
            if ((kept := self._kept.get(key_of(one))) is None or _grew(kept, one)) and self.is_urgent(one)
        ]

    def is_urgent(self, incident: Incident) -> bool:
        """One that only goes on is stored at intervals."""
        kept = self._kept.get(key_of(incident))
        return (
            kept is None
            or incident.severity > kept.severity
            or time.monotonic() >= self._quiet_until[key_of(kept)]
        )

    def changed(self, incidents: Iterable[Incident], now: int, final: bool) -> list[Incident]:
        """All that differ, but for what only looks different because its first hours have been forgotten."""

        def is_news(incident: Incident) -> bool:
            if kept := self._kept.get(key_of(incident)):
                return _grew(kept, incident) or (incident != kept and incident.first_seen <= kept.first_seen)
            if incident.detector not in _OF_THE_BASELINE:
                return True
            is_fresh = incident.last_seen >= min(self._reviewed, now) - _FRESH_FOR
            return is_fresh and (final or not 0 <= now - incident.first_seen < _HELD_BACK)

        return list(filter(is_news, incidents))

    def superseded(self, incidents: Sequence[Incident], news: Sequence[Incident]) -> list[Incident]:
        """What the baseline said earlier of traffic that another incident now tells of."""
        current = set(map(key_of, incidents))
        return [
            kept
            for key, kept in self._kept.items()
            if key not in current
            and kept.detector in _OF_THE_BASELINE
            and kept.first_seen >= self._reviewed - _WHOLE_FOR
            and any(_succeeds(one, kept) for one in incidents if key_of(one) in self._kept or one in news)
        ]

    def note(self, kept: Iterable[Incident], superseded: Iterable[Incident] = (), reviewed: int = 0) -> None:
        """Call it once they are stored for good."""
        for one in kept:
            self._kept[key_of(one)] = one
            self._quiet_until[key_of(one)] = time.monotonic() + (
                _ALARM_SECONDS if one.is_alarm else _NOTICE_SECONDS
            )
        self._reviewed = reviewed or self._reviewed
        for one in superseded:
            del self._kept[key_of(one)]

    def has_kept(self, incident: Incident) -> bool:
        return self._kept.get(key_of(incident)) == incident

    def forget(self, before: int) -> None:
        self._kept = {key: one for key, one in self._kept.items() if one.last_seen >= before}
        self._quiet_until = {key: self._quiet_until[key] for key in self._kept}


def key_of(incident: Incident) -> tuple[str, str]:
    return incident.kind, incident.subject


def _grew(kept: Incident, found: Incident) -> bool:
    return found.last_seen > kept.last_seen or found.severity > kept.severity


def _succeeds(later: Incident, earlier: Incident) -> bool:
    return (
        later.severity >= min(earlier.severity, ALARM)
        and later.first_seen <= earlier.last_seen
        and later.last_seen >= earlier.first_seen
        and (later.detector in NOTICES) == (earlier.detector in NOTICES)
        and not {*earlier.sources}.isdisjoint(later.sources + later.targets)
    )
