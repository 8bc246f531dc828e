"""A file of bounded size in which a sensor's results wait for the store. A later state replaces an earlier one."""

import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from enum import IntEnum
from pathlib import Path
from threading import Lock
from typing import NamedTuple

_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_SETUP = """
PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; PRAGMA user_version = 1;
CREATE TABLE IF NOT EXISTS entries (
    number INTEGER PRIMARY KEY AUTOINCREMENT, kind INTEGER, key TEXT, document BLOB, sample BLOB, UNIQUE (kind, key)
);
CREATE INDEX IF NOT EXISTS entries_in_order ON entries (kind, number);
PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 4000000;
"""
_PUT = """
INSERT OR REPLACE INTO entries (kind, key, document, sample)
VALUES (:kind, :key, :document, coalesce(:sample, (SELECT sample FROM entries WHERE kind = :kind AND key = :key)))
"""
_OLDEST_TENTH = """
DELETE FROM entries WHERE number IN (
    SELECT number FROM entries WHERE kind = :kind ORDER BY number
    LIMIT (SELECT count(*) / 10 + 1 FROM entries WHERE kind = :kind)
)
"""


class Kind(IntEnum):
    HEALTH = 0
    INCIDENT = 1
    DEVICE = 2
    SCORED_HOUR = 3
    HOURLY_TOTAL = 4


_EXPENDABLE = (Kind.HOURLY_TOTAL, Kind.SCORED_HOUR, Kind.DEVICE)  # in the order in which they go


class Entry(NamedTuple):
    kind: Kind
    key: str
    document: bytes
    sample: bytes | None = None


class SpoolError(Exception):
    pass


class Spool:
    """Threads may share one. Whatever fails raises `SpoolError`, and may be tried again."""

    def __init__(self, path: Path, most_bytes: int) -> None:
        self._path, self._most_bytes = path, most_bytes
        self._lock = Lock()
        self._connection: sqlite3.Connection | None = None
        self._delivered = Counter[Kind]()  # up to which number; on a full disk even a deletion fails
        self.lost = Counter[str]()

    def put(self, entries: Sequence[Entry]) -> None:
        """They are on the disk when this returns. To make room, the oldest totals and devices go; no incident does."""
        lost = Counter[str]()
        with self._transaction() as connection:
            connection.executemany(_PUT, map(Entry._asdict, entries))
            for kind in _EXPENDABLE:
                while self._is_over(connection) and (
                    gone := connection.execute(_OLDEST_TENTH, {"kind": kind}).rowcount
                ):
                    lost[f"{kind.name.lower().replace('_', ' ')}s"] += gone
            if self._is_over(connection):
                raise SpoolError(f"{self._path} is full of incidents")
        self.lost += lost

    def oldest(self, kind: Kind, limit: int) -> tuple[list[Entry], int]:
        """With the number to give to `remove` once they are stored."""
        query = "SELECT number, key, document, sample FROM entries WHERE kind = ? AND number > ? ORDER BY 1 LIMIT ?"
        with self._transaction() as connection:
            found = connection.execute(query, (kind, self._delivered[kind], limit)).fetchall()
        return [Entry(kind, *row[1:]) for row in found], found[-1][0] if found else 0

    def remove(self, up_to: dict[Kind, int]) -> None:
        self._delivered |= Counter(up_to)
        with self._transaction() as connection:
            connection.executemany(
                "DELETE FROM entries WHERE kind = ? AND number <= ?", self._delivered.items()
            )

    def count(self) -> int:
        query = "SELECT count(*) FROM entries WHERE kind = ? AND number > ?"
        with self._transaction() as connection:
            return sum(
                connection.execute(query, (kind, self._delivered[kind])).fetchone()[0] for kind in Kind
            )

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                with self._connection or self._connect() as connection:
                    yield connection
            except (sqlite3.Error, OSError) as error:
                if getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGE:
                    self._set_aside()
                raise SpoolError(f"{self._path}: {error}") from None

    def _connect(self) -> sqlite3.Connection:
        if not self._path.exists():
            self._path.parent.mkdir(mode=0o700, exist_ok=True)
            self._path.touch(mode=0o600)
        self._connection = sqlite3.connect(self._path, timeout=1, check_same_thread=False)
        try:
            return self._connection.executescript(_SETUP).connection
        except sqlite3.Error:
            self._disconnect()
            raise

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _set_aside(self) -> None:
        self._disconnect()
        self._delivered.clear()
        with suppress(OSError):
            self._path.replace(self._path.with_suffix(".damaged"))
            self.lost["damaged spools"] += 1

    def _is_over(self, connection: sqlite3.Connection) -> bool:
        used = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        return connection.execute(used).fetchone()[0] > self._most_bytes
