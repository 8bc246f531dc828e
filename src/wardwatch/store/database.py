"""Opens the store, bringing it up to this release's format."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, event, inspect, text
from sqlalchemy.exc import DatabaseError

from wardwatch.errors import InputError

_MIGRATIONS = Path(__file__).with_name("migrations")
FORMATS = sorted(path.name.partition("_")[0] for path in _MIGRATIONS.glob("versions/[0-9]*.py"))
_WAIT_FOR_WRITER_SECONDS = 60


class Database:
    def __init__(self, path: Path) -> None:
        self._path = path
        path.touch(mode=0o600)
        self._engine = _engine(path)
        with self.reading() as connection:
            up_to_date = self._format(connection) == FORMATS[-1]
        if not up_to_date:
            with self.writing() as connection:
                _migrate(connection)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._transaction("BEGIN") as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """All of the block's changes are kept, or none. Another writer waits its turn."""
        with self._transaction("BEGIN IMMEDIATE") as connection:
            yield connection

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql(begin)
                yield connection
        except DatabaseError as error:
            raise InputError(f"{self._path}: {error.orig}") from None

    def _format(self, connection: Connection) -> str | None:
        if not inspect(connection).has_table("alembic_version"):
            return None
        found = connection.scalar(text("SELECT version_num FROM alembic_version"))
        if found not in FORMATS:
            raise InputError(f"{self._path} has format {found}, from a later Wardwatch; upgrade to open it")
        return found


def _engine(path: Path) -> Engine:
    options = {
        "timeout": _WAIT_FOR_WRITER_SECONDS,
        "isolation_level": None,
    }  # we begin transactions ourselves
    engine = create_engine(URL.create("sqlite", database=str(path)), connect_args=options, poolclass=NullPool)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        # The file shrinks as rows go, and a name that was masked does not linger in a free page.
        for pragma in ("auto_vacuum = FULL", "journal_mode = WAL", "foreign_keys = ON", "secure_delete = ON"):
            connection.execute(f"PRAGMA {pragma}")

    return engine


def _migrate(connection: Connection) -> None:
    from alembic import command, config

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    command.upgrade(settings, "head")
