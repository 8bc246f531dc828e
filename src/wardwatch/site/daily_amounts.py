"""A sensor adds up an incident for as long as it recurs. A verdict is held against one day's worth of that."""

from collections import deque
from dataclasses import replace
from typing import NamedTuple

from wardwatch.baseline.notices import NOTICES
from wardwatch.capture.packets import SECOND
from wardwatch.incidents.incident import Incident

_HOUR = 3600 * SECOND
_DAY = 23 * _HOUR  # a nightly job that starts early is not counted with the night before
_REMEMBERED, _LEAST_ROOM = 48 * _HOUR, 1000


class _Mark(NamedTuple):
    time: int
    magnitude: int


class DailyAmounts:
    def __init__(self) -> None:
        self._marks: dict[tuple[str, str], deque[_Mark]] = {}  # at most one an hour
        self._room = _LEAST_ROOM

    def of(self, incident: Incident) -> Incident:
        """With the magnitude that it gained in its latest day. That of a notice is how long it has lasted."""
        if incident.detector in NOTICES:
            return incident
        now = _Mark(incident.last_seen, incident.magnitude)
        self._make_room(now.time)
        marks = self._marks.setdefault((incident.kind, incident.subject), deque())
        if marks and (incident.first_seen > marks[-1].time or now.magnitude < marks[-1].magnitude):
            marks.clear()  # the sensor has begun to count anew
        if marks and marks[-1].time // _HOUR == now.time // _HOUR:
            marks.pop()
        marks.append(now)
        while len(marks) > 1 and marks[1].time <= now.time - _DAY:
            marks.popleft()
        earlier = marks[0].magnitude if marks[0].time <= now.time - _DAY else 0
        return replace(incident, magnitude=now.magnitude - earlier)

    def _make_room(self, now: int) -> None:
        if len(self._marks) > self._room:
            self._marks = {
                key: marks for key, marks in self._marks.items() if abs(now - marks[-1].time) < _REMEMBERED
            }
            self._room = max(2 * len(self._marks), _LEAST_ROOM)
