"""The console's accounts, and the sessions, API tokens and login links that stand for them."""

import hashlib
import secrets
import time
from dataclasses import dataclass
from enum import StrEnum

from sqlalchemy import Connection, case, delete, insert, select, update

from wardwatch.store.access_tables import accounts, credentials

Role = StrEnum("Role", ["viewer", "analyst"])
Kind = StrEnum("Kind", ["session", "token", "link"])
_ID_LENGTH = 12


@dataclass(frozen=True)
class Account:
    name: str
    role: str
    password_hash: str
    made: int  # seconds since 1970


@dataclass(frozen=True)
class Credential:
    digest: str
    kind: str
    account: str
    role: str
    label: str | None
    made: int
    expires: int

    @property
    def id(self) -> str:
        return self.digest[:_ID_LENGTH]


def load_accounts(connection: Connection) -> list[Account]:
    return [Account(*row) for row in connection.execute(select(accounts).order_by(accounts.c.name))]


def find_account(connection: Connection, name: str) -> Account | None:
    row = connection.execute(select(accounts).where(accounts.c.name == name)).first()
    return Account(*row) if row else None


def add_account(connection: Connection, name: str, role: str, password_hash: str) -> None:
    values = {"name": name, "role": role, "password_hash": password_hash, "made": int(time.time())}
    connection.execute(insert(accounts).values(values))


def change_account(connection: Connection, name: str, **changes: str) -> None:
    connection.execute(update(accounts).where(accounts.c.name == name).values(changes))


def remove_account(connection: Connection, name: str) -> None:
    connection.execute(delete(accounts).where(accounts.c.name == name))


def issue(
    connection: Connection, kind: str, account: str, seconds: float, **details: str | None
) -> tuple[str, Credential]:
    """A new secret, which cannot be had again, and its record."""
    now, secret = int(time.time()), f"wardwatch_{secrets.token_urlsafe(32)}"
    connection.execute(delete(credentials).where(credentials.c.expires <= now))
    values = {"digest": _digest(secret), "kind": kind, "account": account, "made": now}
    connection.execute(insert(credentials).values(**values, expires=now + int(seconds), **details))
    return secret, load_credentials(connection, digest=_digest(secret))[0]


def find_credential(connection: Connection, kind: str, secret: str) -> Credential | None:
    return next(iter(load_credentials(connection, kind=kind, digest=_digest(secret))), None)


def load_credentials(connection: Connection, **wanted: str) -> list[Credential]:
    """Those in force. None has more rights than its account has now."""
    role = case((credentials.c.role == Role.viewer, credentials.c.role), else_=accounts.c.role)
    columns = (role if column.name == "role" else column for column in credentials.c)
    held = select(*columns).select_from(credentials).filter_by(**wanted).join(accounts)
    in_force = held.where(credentials.c.expires > int(time.time())).order_by(credentials.c.made)
    return [Credential(*row) for row in connection.execute(in_force)]


def revoke(connection: Connection, **wanted: str) -> int:
    return connection.execute(delete(credentials).filter_by(**wanted)).rowcount


def _digest(secret: str) -> str:
    # A secret has 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
