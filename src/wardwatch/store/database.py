"""Opens the store, in a SQLite file or on a PostgreSQL server, bringing it up to this release's format."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, inspect, text
from sqlalchemy.exc import DatabaseError, DataError, IntegrityError, InterfaceError

from wardwatch.errors import InputError
from wardwatch.settings.store import Store
from wardwatch.store.engines import Backend, postgresql_backend, sqlite_backend

_MIGRATIONS = Path(__file__).with_name("migrations")
FORMATS = sorted(path.name.partition("_")[0] for path in _MIGRATIONS.glob("versions/[0-9]*.py"))


class StoreUnavailable(InputError):
    """The database is away, full, locked, damaged or closed to us. The same call may succeed once that is mended."""


class LaterFormat(InputError):
    pass


class Database:
    def __init__(self, place: Path | Store) -> None:
        """A file is opened at once. A server is not called until it is needed, since it may be away."""
        self.path = place if isinstance(place, Path) else None
        self._backend: Backend = (
            sqlite_backend(place) if isinstance(place, Path) else postgresql_backend(place)
        )
        self._up_to_date, self._open = False, [self._backend]
        weakref.finalize(self, self._backend.engine.dispose)
        if self.path:
            self._bring_up_to_date()

    def __str__(self) -> str:
        return self._backend.name

    @contextmanager
    def kept_open(self) -> Iterator[None]:
        """For a program that runs on. Otherwise each transaction opens the file, and leaves it whole in itself."""
        if self.path is None:
            yield
            return
        own = sqlite_backend(self.path, stays_open=True)
        self._open.append(own)
        try:
            yield
        finally:
            self._open.remove(own)
            own.engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """The whole block sees the store as it was at one moment, and waits for no writer."""
        self._bring_up_to_date()
        with self._transaction(self._backend.begin_reading) as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """All of the block's changes are kept, or none. Another writer waits its turn."""
        self._bring_up_to_date()
        with self._transaction(self._backend.begin_writing) as connection:
            yield connection

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        try:
            with self._open[-1].engine.begin() as connection:
                connection.exec_driver_sql(begin)
                yield connection
        except (DatabaseError, InterfaceError) as error:
            cause = str(error.orig).partition("\n")[0]  # further lines quote the statement and its values
            raise (InputError if isinstance(error, DataError | IntegrityError) else StoreUnavailable)(
                f"{self}: {cause}"
            ) from None

    def _bring_up_to_date(self) -> None:
        if self._up_to_date:
            return
        with self._transaction(self._backend.begin_reading) as connection:
            found = self._format(connection)
        if found != FORMATS[-1]:
            with self._transaction(self._backend.begin_writing) as connection:
                if self._format(connection) != FORMATS[-1]:  # else another process was quicker
                    _migrate(connection)
        self._up_to_date = True

    def _format(self, connection: Connection) -> str | None:
        if not inspect(connection).has_table("alembic_version"):
            return None
        found = connection.scalar(text("SELECT version_num FROM alembic_version"))
        if found not in FORMATS:
            raise LaterFormat(f"{self} has format {found}, from a later Wardwatch; upgrade to open it")
        return found


def _migrate(connection: Connection) -> None:
    from alembic import command, config

    from wardwatch.store.derived import work_out_again

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    command.upgrade(settings, "head")
    work_out_again(connection)
