"""How each of the two databases is reached, and how its writers take turns."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import URL, Engine, NullPool, create_engine, event

from wardwatch.extras import require_extra
from wardwatch.settings.store import Store

_WAIT_FOR_WRITER_SECONDS = 60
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
    options = {
        "timeout": _WAIT_FOR_WRITER_SECONDS,
        "isolation_level": None,
    }  # we begin transactions ourselves
    pool = {"max_overflow": -1} if stays_open else {"poolclass": NullPool}
    engine = create_engine(URL.create("sqlite", database=str(path)), connect_args=options, **pool)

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
