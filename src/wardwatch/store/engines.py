"""How each of the two databases is reached, and how its writers take turns."""

import os
import random
import sqlite3
import time
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import URL, Engine, NullPool, create_engine, event

from wardwatch.extras import require_extra
from wardwatch.settings.store import Store

_WAIT_FOR_WRITER_SECONDS, _BETWEEN_TRIES_SECONDS = 60, 0.05
_LOG_BYTES = 8 << 20  # to which SQLite's write-ahead log shrinks after a large write
_WRITERS_LOCK = int.from_bytes(b"wardwtch")
# So that a server that has vanished is noticed within half a minute, and not after the kernel's quarter of an hour.
_TIMEOUTS = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 25_000,
}


class Backend(NamedTuple):
    name: str  # safe to show
    engine: Engine
    begin_reading: str
    begin_writing: str


def sqlite_backend(path: Path, stays_open: bool = False) -> Backend:
    # Not `touch`: closing a file drops the locks that this process's other connections hold on it.
    if not path.exists():
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
    pool = {"max_overflow": -1} if stays_open else {"poolclass": NullPool}
    engine = create_engine(URL.create("sqlite", database=str(path)), **pool)

    @event.listens_for(engine, "do_connect")
    def connect(_: Any, record: Any, *__: Any) -> sqlite3.Connection:
        connection, record.info["is_alone"] = _connect(path)
        return connection

    @event.listens_for(engine, "checkin")
    def let_others_in(_: Any, record: Any) -> None:
        if record.info.pop("is_alone", False):
            record.invalidate()

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        # The file shrinks as rows go. To say so is a write, for which a reader must not wait.
        if not connection.execute("PRAGMA page_count").fetchone()[0]:
            connection.execute("PRAGMA auto_vacuum = FULL")
        # A name that was masked does not linger in a free page.
        for pragma in ("journal_mode = WAL", "foreign_keys = ON", "secure_delete = ON"):
            connection.execute(f"PRAGMA {pragma}")
        connection.execute(f"PRAGMA journal_size_limit = {_LOG_BYTES}")

    return Backend(str(path), engine, "BEGIN", "BEGIN IMMEDIATE")


def _connect(path: Path) -> tuple[sqlite3.Connection, bool]:
    """Connections share an index file, for which a full disk has no room. Each then has the store alone, in turn."""
    give_up = time.monotonic() + _WAIT_FOR_WRITER_SECONDS
    while True:
        try:
            return _opened(path, "NORMAL", _WAIT_FOR_WRITER_SECONDS), False
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_IOERR_SHMSIZE:
                raise
        try:
            return _opened(path, "EXCLUSIVE", 0), True  # two that waited here would wait for each other
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > give_up:
                raise
        time.sleep(random.uniform(0, _BETWEEN_TRIES_SECONDS))


def _opened(path: Path, locking: str, timeout: float) -> sqlite3.Connection:
    # We begin transactions ourselves.
    connection = sqlite3.connect(path, timeout=timeout, isolation_level=None, check_same_thread=False)
    try:
        connection.executescript(f"PRAGMA locking_mode = {locking}; PRAGMA schema_version")
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def postgresql_backend(store: Store) -> Backend:
    require_extra("postgres")
    options = {"application_name": "wardwatch", "client_encoding": "utf8"} | _TIMEOUTS | store.connection
    engine = create_engine(
        "postgresql+psycopg://",
        # A plan that is prepared once would not suit every search.
        connect_args=options | {"prepare_threshold": None},
        isolation_level="READ COMMITTED",
        pool_pre_ping=True,
        max_overflow=-1,
        hide_parameters=True,
    )
    # A sensor that dies in its turn must not hold up the others for long.
    take_turn = (
        f"SET LOCAL idle_in_transaction_session_timeout = '{_WAIT_FOR_WRITER_SECONDS * 5}s'; "
        f"SET LOCAL tcp_keepalives_idle = 10; SET LOCAL tcp_keepalives_interval = 5; "
        f"SET LOCAL lock_timeout = '{_WAIT_FOR_WRITER_SECONDS}s'; SELECT pg_advisory_xact_lock({_WRITERS_LOCK})"
    )
    return Backend(
        store.name, engine, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY", take_turn
    )
