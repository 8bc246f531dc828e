"""The audit trail: who changed what, when, and from where. Nothing is ever taken out of it."""

import getpass
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from sqlalchemy import Connection, insert, select

from wardwatch.store.access_tables import audit
from wardwatch.text import printable

_MAX_FIELD = 4000
_caller: ContextVar[tuple[str, str] | None] = ContextVar("caller", default=None)


@dataclass(frozen=True)
class Event:
    number: int
    made: int  # seconds since 1970
    actor: str
    origin: str
    action: str
    subject: str
    detail: str


@contextmanager
def acting_as(actor: str, origin: str) -> Iterator[None]:
    """Put the block's events down to someone other than the user who runs the program."""
    earlier = _caller.set((actor, origin))
    try:
        yield
    finally:
        _caller.reset(earlier)


def record_event(connection: Connection, action: str, subject: str = "", detail: str = "") -> None:
    """Call this in the transaction that makes the change, so that both are kept or neither."""
    actor, origin = _caller.get() or (_login_name(), "command line")
    fields = {"actor": actor, "origin": origin, "action": action, "subject": subject, "detail": detail}
    plain = {name: printable(text[:_MAX_FIELD]) for name, text in fields.items()}
    connection.execute(insert(audit).values(made=int(time.time()), **plain))


def load_events(
    connection: Connection,
    *,
    actor: str | None = None,
    since: int = 0,
    before: int | None = None,
    limit: int | None = None,
) -> list[Event]:
    """The latest first. `since` is a time, and `before` an event's number."""
    wanted = select(audit).where(audit.c.made >= since).order_by(audit.c.number.desc()).limit(limit)
    wanted = wanted.where(audit.c.actor == actor) if actor else wanted
    wanted = wanted.where(audit.c.number < before) if before else wanted
    return [Event(*row) for row in connection.execute(wanted)]


def _login_name() -> str:
    try:
        name = getpass.getuser()
    except (KeyError, OSError):  # a container may run as a user without a name
        name = f"uid {os.getuid()}"
    return f"{os.environ['SUDO_USER']} as {name}" if "SUDO_USER" in os.environ else name
