"""The traffic's own time, as far as the detectors have come."""

from wardwatch.capture.packets import SECOND
from wardwatch.flows.metering import END_OF_TIME
from wardwatch.flows.traffic import Traffic


class EventClock:
    def __init__(self) -> None:
        self.now = self._tick = 0  # `now` is in nanoseconds since 1970, and 0 before any traffic

    def advance(self, traffic: Traffic) -> None:
        if len(activity := traffic.metered.activity):
            self.now, self._tick = int(activity["last"][-1]), int(activity["tick"][-1])
        if self.now and self._tick < traffic.tick < END_OF_TIME:
            self.now, self._tick = self.now + (traffic.tick - self._tick) * SECOND, traffic.tick
