"""Sites on each of the two databases."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

PASSWORD = "pass-5f2a9c"
_TABLES = "SELECT tablename FROM pg_tables WHERE schemaname = 'public' AND tablename != 'alembic_version'"


class Server:
    """A throw-away PostgreSQL cluster that listens on a Unix socket only."""

    def __init__(self, programs):
        self._programs, self.folder = programs, Path(tempfile.mkdtemp(prefix="wardwatch-pg-"))
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root

    def make(self):
        (self.folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(self.folder, self._user)
        options = "--username=ward", "--pwfile=password", "--auth=password", "--encoding=UTF8", "--locale=C"
        self._run("initdb", *options, "--no-sync")
        self.start()

    def start(self, *options):
        options = f"-k {self.folder}", "-c listen_addresses=", "-c fsync=off", *options
        self._run("pg_ctl", "start", "--log=log", "-o", " ".join(options))

    def stop(self):
        """As in a crash."""
        self._run("pg_ctl", "stop", "--mode=immediate", check=False)

    @property
    def url(self):
        return f"postgresql://ward:{PASSWORD}@/postgres?host={self.folder}"

    def emptied(self, of_tables=False):
        """Returns the url. To empty one database takes a hundredth of the time of making and removing another."""
        import psycopg

        with psycopg.connect(self.url) as connection:
            if of_tables:
                connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
            for (table,) in connection.execute(_TABLES).fetchall():
                connection.execute(f"DELETE FROM {table}")
            connection.execute("SELECT setval(sequencename::text, 1, false) FROM pg_sequences")
        return self.url

    def _run(self, program, *arguments, check=True):
        command = [self._programs / program, "--pgdata=data", *arguments]
        subprocess.run(command, cwd=self.folder, user=self._user, check=check, capture_output=True)


@pytest.fixture(scope="session")
def postgresql():
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs PostgreSQL's server")
    server = Server(Path(found).resolve().parent)
    try:
        server.make()
        yield server
    finally:
        server.stop()
        shutil.rmtree(server.folder)


@pytest.fixture(params=["sqlite", "postgresql"])
def store_settings(request):
    """The [store] section for a new, empty store."""
    if request.param == "sqlite":
        return {}
    return {"url": request.getfixturevalue("postgresql").emptied()}


@pytest.fixture
def any_site(tmp_path, store_settings):
    return site_at(tmp_path / "site", **store_settings)


def site_at(folder, sensor="north", **store):
    """Its settings are in its site.toml, so commands find the store too."""
    from wardwatch.site.folder import Site

    folder.mkdir(mode=0o700, exist_ok=True)
    lines = ["[sensor]", f"name = '{sensor}'", "[store]", *(f"{name} = {store[name]!r}" for name in store)]
    (folder / "site.toml").write_text("\n".join(lines))
    return Site(folder)
