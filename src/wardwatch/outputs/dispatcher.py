"""Serves a site's outputs in the background, for a program that keeps running."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from threading import Event, Thread
from typing import Self

from wardwatch.errors import InputError
from wardwatch.outputs.courier import Courier, couriers_of
from wardwatch.outputs.records import Heartbeat
from wardwatch.site.folder import Site
from wardwatch.store.sensors import SensorHealth

POLL_SECONDS, EXIT_SECONDS = 0.5, 3.0
_RETRY_HEARTBEAT_SECONDS = 60

Health = Callable[[], SensorHealth | None]
Warn = Callable[[list[str]], None]


@dataclass(frozen=True)
class OutputCounts:
    name: str
    pending: int  # in the store, for all who share it
    delivered: int  # by this program, as are the failures
    failures: int
    problem: str | None


class Dispatcher:
    """A context manager. Each output has its own thread, so a dead receiver holds up nothing else.

    Only a sensor gives `health`, and only then are there heartbeats: those of another program would hide
    a dead sensor. `warn` hears when a problem begins and when it ends.
    """

    def __init__(self, site: Site, health: Health | None = None, warn: Warn = lambda _: None) -> None:
        self._stopping = Event()
        self._rounds = [_Round(courier, site.network, health, warn) for courier in couriers_of(site)]
        self._threads = [Thread(target=one.run, args=(self._stopping,), daemon=True) for one in self._rounds]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        """What cannot be sent within a few seconds stays queued."""
        self._stopping.set()
        deadline = time.monotonic() + EXIT_SECONDS
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))

    def counts(self) -> list[OutputCounts]:
        """From memory, so it never waits for the store."""
        return [one.counts() for one in self._rounds]


class _Round:
    def __init__(self, courier: Courier, network: str, health: Health | None, warn: Warn) -> None:
        self._courier, self._network, self._warn = courier, network, warn
        self._health = health if courier.output.heartbeat_minutes else None
        self._next_heartbeat, self._state_told = 0.0, ""
        self._heartbeat_problem: str | None = None
        self._problem: str | None = None

    def run(self, stopping: Event) -> None:
        while not stopping.is_set():
            if not self._guarded(self._courier.deliver_batch):
                stopping.wait(POLL_SECONDS)
        self._guarded(self._courier.deliver)

    def counts(self) -> OutputCounts:
        courier = self._courier
        return OutputCounts(courier.name, courier.pending, courier.delivered, courier.failures, self._problem)

    def _guarded(self, deliver: Callable[[], object]) -> object:
        """No fault ends the thread, and the heartbeat goes on while the store is away."""
        results, faults = [], []
        for step in (deliver, self._beat):
            try:
                results.append(step())
            except Exception as error:
                self._courier.failures += 1
                # The text of an error that we did not word could hold a secret.
                faults.append(
                    str(error) if isinstance(error, InputError) else f"internal {type(error).__name__}"
                )
        self._tell(next(iter(faults), self._courier.problem or self._heartbeat_problem))
        return any(results)

    def _beat(self) -> None:
        health = self._health() if self._health else None
        if health is None:
            return
        heartbeat, now = Heartbeat.of(self._network, health, self._courier.pending), time.monotonic()
        if now >= self._next_heartbeat or heartbeat.state != self._state_told:
            self._heartbeat_problem = self._courier.send([heartbeat]).problem
            wait = self._courier.output.heartbeat_minutes * 60
            self._next_heartbeat = now + (
                min(wait, _RETRY_HEARTBEAT_SECONDS) if self._heartbeat_problem else wait
            )
            self._state_told = heartbeat.state

    def _tell(self, problem: str | None) -> None:
        before, self._problem = self._problem, problem
        if problem != before:
            with suppress(OSError):  # the log may be on the disk that is full
                self._warn([f"output {self._courier.name}: {problem or 'it works again'}"])
