"""Keeps a recurring job to a share of the sensor's time."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class Pace:
    def __init__(self, seconds: float, share: float = 1) -> None:
        """The job comes every so many `seconds`, or less often if it would take more than its `share`."""
        self._seconds, self._share, self._next = seconds, share, 0.0

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._next

    @contextmanager
    def running(self) -> Iterator[None]:
        started = time.monotonic()
        yield
        self._next = started + max(self._seconds, (time.monotonic() - started) / self._share)
