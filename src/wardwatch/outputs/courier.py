"""Carries one output's records from the outbox to its receiver, at least once."""

import hashlib
import math
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from sqlalchemy import Connection

from wardwatch.capture.packets import SECOND
from wardwatch.detectors.finding import Severity
from wardwatch.outputs.alerts import alert_of, devices_involved
from wardwatch.outputs.destinations.destination import TIMEOUT_SECONDS, Refused
from wardwatch.outputs.destinations.registry import DESTINATIONS
from wardwatch.outputs.records import Record
from wardwatch.settings.outputs import Output
from wardwatch.site.folder import Site
from wardwatch.store.database import StoreUnavailable
from wardwatch.store.incident_queries import last_change
from wardwatch.store.outbox import AT_ONCE, Outbox, OutputState, Owed
from wardwatch.text import printable, rfc3339

BATCH_RECORDS = 200
# If the program that holds an output is killed, the others wait this long.
HOLD_SECONDS = 3 * TIMEOUT_SECONDS
_BATCH_SECONDS, _MINUTE = 5, 60
_MOST_FOR_RECEIVER, _LEAST_FOR_RECORD, _MOST_FOR_RECORD = 60, 10, 3600  # seconds between attempts


@dataclass
class Outcome:
    """What became of a batch. Records go by their place in it."""

    received: list[int] = field(default_factory=list)
    refused: list[int] = field(default_factory=list)
    broke_at: int | None = None
    is_down: bool = False
    problem: str | None = None

    @property
    def answered(self) -> int:
        return len(self.received) + len(self.refused)


class Courier:
    def __init__(self, site: Site, output: Output, name: str) -> None:
        self.output, self.name, self._site = output, name, site
        severity = Severity[output.min_severity.upper()]
        self._outbox = Outbox(_key(site, output), site.network, severity, output.update_minutes * _MINUTE)
        self._seconds_per_record = _MINUTE / output.max_per_minute
        # As of the last look at the store, and for all who share it.
        self.state, self.pending = OutputState(self._outbox.key), 0
        self.delivered = self.failures = 0  # by this program
        # The back-off is not shared, so a sensor that cannot reach the receiver leaves its turn to one that can.
        self._failures_in_a_row, self._retry_at = 0, AT_ONCE

    def read(self, connection: Connection) -> float | None:
        """Catches up with the store, without changing it. Returns when the first record is due."""
        self.state = self._outbox.state(connection)
        self.pending, first_due = self._outbox.pending(connection)
        return first_due

    def look(self) -> bool:
        """Queues what is new, and says whether anything can be sent now. It writes only if there is news."""
        with self._site.reading() as connection:
            first_due = self.read(connection)
            is_behind = last_change(connection) > self.state.examined
        while is_behind and not self.is_held:
            with self._site.store.writing() as connection:
                self.state = self._outbox.state(connection)
                if not self.is_held:
                    is_behind = self._outbox.examine(connection, self.state, time.time())
                    self._outbox.save(connection, self.state)
                if not is_behind:
                    self.pending, first_due = self._outbox.pending(connection)
        now = time.time()
        return first_due is not None and first_due <= now and self._allowance(now) > 0

    @property
    def is_held(self) -> bool:
        return _is_ahead(self.state.held_until, time.time(), HOLD_SECONDS)

    def _hurry(self) -> None:
        """Ends every wait but the rate limit's."""
        self._retry_at = AT_ONCE
        self.look()
        if self.pending:
            with self._site.store.writing() as connection:
                self._outbox.hurry(connection)

    def deliver_batch(self) -> Outcome | None:
        """None if nothing can be sent now. No transaction is open while the receiver is spoken to."""
        if not self.look():
            return None
        with self._site.store.writing() as connection:
            self.state, now = self._outbox.state(connection), time.time()
            batch = self._outbox.due(connection, now, min(self._allowance(now), BATCH_RECORDS))
            if not batch:
                return None
            devices = devices_involved(connection, self._site.network, [one.reviewed for one in batch])
            self.state.held_until = now + HOLD_SECONDS
            self._outbox.save(connection, self.state)
        settings = self._site.settings
        outcome = self.send(
            [
                alert_of(one.reviewed, devices, settings, int(one.queued * SECOND), one.is_update)
                for one in batch
            ]
        )
        with self._site.store.writing() as connection:
            self._settle(connection, batch, outcome)
        return outcome

    def deliver(self) -> None:
        """One try at all that is owed, as far as the rate limit allows."""
        self._hurry()
        left = min(self.pending, self.output.max_per_minute)
        while left > 0 and (outcome := self.deliver_batch()) and not outcome.is_down:
            left -= outcome.answered

    def send(self, records: Sequence[Record]) -> Outcome:
        """Sends at once, past the outbox. A slow receiver gets only the first records."""
        connect, folder = DESTINATIONS[self.output.address.scheme], self.output.folder or self._site.folder
        outcome, unconfirmed, deadline = Outcome(), list[int](), time.monotonic() + _BATCH_SECONDS
        try:
            with connect(self.output, folder) as send:
                for place, record in enumerate(records):
                    outcome.broke_at = place
                    try:
                        (outcome.received if send(record) else unconfirmed).append(place)
                    except Refused as refusal:
                        outcome.refused.append(place)
                        outcome.problem = str(refusal)
                    outcome.broke_at = None
                    if time.monotonic() > deadline:
                        break
            outcome.received += unconfirmed
        except OSError as error:
            outcome.is_down, outcome.problem = True, printable(error.strerror or str(error))
        self.failures += len(outcome.refused) + outcome.is_down
        return outcome

    def status(self) -> dict[str, Any]:
        self.look()
        return self.known_status()

    def known_status(self) -> dict[str, Any]:
        """As of the last `read` or `look`."""
        latest = self.state.last_delivered
        return {
            "name": self.name,
            "pending": self.pending,
            "delivered": self.state.delivered,
            "last_delivered": latest and rfc3339(int(latest * SECOND)),
            "problem": self.problem,
        }

    @property
    def problem(self) -> str | None:
        return self.state.problem if self.pending else None

    def warnings(self) -> list[str]:
        """For a program that ends after `deliver`."""
        if self.is_held:
            return [f"output {self.name}: another program has its turn; what that does not send stays queued"]
        cause = self.problem or f"its limit is {self.output.max_per_minute:,} a minute"
        left = f"{self.pending:,} queued for the next run, or for `wardwatch outputs flush`"
        return [f"output {self.name}: {cause}; {left}"] if self.pending else []

    def _allowance(self, now: float) -> int:
        """A minute's worth may go at once."""
        if self.is_held or _is_ahead(self._retry_at, now, _MOST_FOR_RECEIVER):
            return 0
        used = math.ceil((self._booked(now) - now) / self._seconds_per_record)
        return max(self.output.max_per_minute - used, 0)

    def _booked(self, now: float) -> float:
        return self.state.booked_until if _is_ahead(self.state.booked_until, now, _MINUTE) else now

    def _settle(self, connection: Connection, batch: list[Owed], outcome: Outcome) -> None:
        state, now = self._outbox.state(connection), time.time()
        self.state = state
        self._outbox.mark_told(connection, [batch[place].reviewed for place in outcome.received], now)
        times = {
            place: now + _back_off(batch[place].attempts, _LEAST_FOR_RECORD, _MOST_FOR_RECORD)
            for place in outcome.refused
        }
        if outcome.broke_at is not None:  # to the back of the queue, in case it was the cause
            times[outcome.broke_at] = AT_ONCE
        self._outbox.postpone(
            connection, [(batch[place].reviewed.incident.id, at) for place, at in times.items()]
        )
        state.booked_until = self._booked(now) + outcome.answered * self._seconds_per_record
        if outcome.received:
            self._failures_in_a_row, state.last_delivered = 0, now
        if outcome.is_down:
            self._retry_at = now + _back_off(self._failures_in_a_row, 1, _MOST_FOR_RECEIVER)
            self._failures_in_a_row += 1
        state.delivered += len(outcome.received)
        state.held_until = 0
        if outcome.problem or not self._outbox.has_postponed(connection):
            state.problem = outcome.problem
        self._outbox.save(connection, state)
        self.delivered += len(outcome.received)
        self.pending = self._outbox.pending(connection)[0]


def couriers_of(site: Site) -> list[Courier]:
    """An output that is listed twice is served once, and no two have the same name."""
    names, couriers = Counter[str](), []
    for output in {_key(site, output): output for output in site.settings.outputs}.values():
        name = printable(output.name or f"{output.format} to {output.place}")
        names[name] += 1
        couriers.append(Courier(site, output, name if names[name] == 1 else f"{name} ({names[name]})"))
    return couriers


def read_statuses(site: Site, connection: Connection) -> list[dict[str, Any]]:
    """For one who must not write, so what no program has queued yet is not counted."""
    couriers = couriers_of(site)
    for courier in couriers:
        courier.read(connection)
    return [courier.known_status() for courier in couriers]


def deliver_owed(site: Site) -> list[str]:
    """One try at each output. Returns what the user should be told."""

    def deliver(courier: Courier) -> list[str]:
        try:
            courier.deliver()
        except StoreUnavailable as error:
            return [f"output {courier.name}: {error}; what is owed stays queued"]
        return courier.warnings()

    with ThreadPoolExecutor() as threads:
        return list(chain.from_iterable(threads.map(deliver, couriers_of(site))))


def _key(site: Site, output: Output) -> str:
    """Sensors that send the same format to the same place share one queue. The URL itself is not stored."""
    return hashlib.sha256(
        f"{site.network}\n{output.format}\n{output.url or output.file}".encode()
    ).hexdigest()[:16]


def _back_off(failures: int, least: float, most: float) -> float:
    return min(least * 2 ** min(failures, 20), most)


def _is_ahead(moment: float, now: float, longest_wait: float) -> bool:
    """A moment that is far too distant comes from a clock that has since been set back, and is not waited for."""
    return now < moment <= now + 2 * longest_wait
