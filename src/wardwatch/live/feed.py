"""What every live source of packets does: hand on what has come, and pause twice a second so that time passes."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from threading import Event
from typing import Any

from wardwatch.capture.packets import SECOND, PacketBatch
from wardwatch.capture.reader import Reading
from wardwatch.flows.clock import LATE_TICKS
from wardwatch.flows.traffic import Pause

PAUSE_SECONDS, WAIT_SECONDS = 0.5, 0.1
_LATE_SECONDS = 0.5  # the allowance for packets that are on their way


class Feed(ABC):
    drops = 0
    # For so long, a lack of packets may only mean that their writer is holding them in a buffer.
    patience_seconds: float = 0

    def __init__(self, stop: Event) -> None:
        self.reading, self._stop, self._ended = Reading(), stop, False
        self._latest = self._arrived = 0.0

    @abstractmethod
    def arrivals(self) -> Iterator[PacketBatch]:
        """The packets that have come. With none, it waits for a moment."""

    def last_arrivals(self) -> Iterator[PacketBatch]:
        """What would be lost by stopping now."""
        return iter(())

    def positions(self) -> dict[str, Any] | None:
        """From which to go on after a restart, or None if that is not known at this moment."""
        return None

    def __iter__(self) -> Iterator[PacketBatch | Pause]:
        paused = time.monotonic()
        while not (self._stop.is_set() or self._ended):
            for batch in self._with_gaps():
                if batch is not None and len(batch.packets):
                    self._latest, self._arrived = batch.packets["time"][-1] / SECOND, time.monotonic()
                    yield batch
                if time.monotonic() - paused >= PAUSE_SECONDS:
                    yield self._pause(is_idle=batch is None)
                    paused = time.monotonic()
                if self._stop.is_set():
                    break
        yield from self.last_arrivals()
        yield self._pause(is_idle=False)

    def _with_gaps(self) -> Iterator[PacketBatch | None]:
        """Ends in None if nothing had come."""
        batch = None
        for batch in self.arrivals():
            yield batch
        if batch is None:
            yield None

    def _pause(self, is_idle: bool) -> Pause:
        """Only a source that was just found empty lets time pass, so that a sensor which lags stays in event time."""
        quiet = time.monotonic() - self._arrived - _LATE_SECONDS if is_idle else 0
        passed = min(quiet, LATE_TICKS - 1) if quiet < self.patience_seconds else quiet
        return Pause(int(self._latest + passed), self.positions())
