"""Sites on each of the two databases. Import `postgresql`, `store_settings` and `site` to use them as fixtures."""

import os
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from wardwatch.settings import Settings
from wardwatch.site.folder import Site

PASSWORD = "pass-5f2a9c"


class Server:
    """A throw-away PostgreSQL cluster that listens on a Unix socket only."""

    def __init__(self, programs):
        self._programs, self.folder = programs, Path(tempfile.mkdtemp(prefix="wardwatch-pg-"))
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        (self.folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(self.folder, self._user)
        options = "--username=ward", "--pwfile=password", "--auth=password", "--encoding=UTF8", "--locale=C"
        self._run("initdb", *options, "--no-sync")
        self.start()
        self._ask("CREATE DATABASE migrated")
        with Site(self.folder / "first", Settings(store={"url": self.url("migrated")})).reading():
            pass

    def start(self, *options):
        options = f"-k {self.folder}", "-c listen_addresses=", "-c fsync=off", *options
        self._run("pg_ctl", "start", "--log=log", "-o", " ".join(options))

    def stop(self):
        """As in a crash."""
        self._run("pg_ctl", "stop", "--mode=immediate", check=False)

    def url(self, database):
        return f"postgresql://ward:{PASSWORD}@/{database}?host={self.folder}"

    def new_database(self, template="migrated"):
        name = f"site_{secrets.token_hex(4)}"
        self._ask(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{template}'")
        self._ask(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.url(name)

    def _ask(self, statement):
        import psycopg

        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def _run(self, program, *arguments, check=True):
        command = [self._programs / program, "--pgdata=data", *arguments]
        subprocess.run(command, cwd=self.folder, user=self._user, check=check, capture_output=True)


def start_server():
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Server(Path(found).resolve().parent)


_running = []  # each module that imports a fixture gets one of its own, and they share the server


@pytest.fixture(scope="session")
def postgresql():
    is_first = not _running
    if is_first:
        _running.append(start_server())
    if not _running[0]:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs PostgreSQL's server")
    yield _running[0]
    if is_first:
        _running[0].stop()
        shutil.rmtree(_running.pop().folder)


@pytest.fixture(params=["sqlite", "postgresql"])
def store_settings(request):
    """The [store] section for a new, empty store."""
    if request.param == "sqlite":
        return {}
    return {"url": request.getfixturevalue("postgresql").new_database()}


@pytest.fixture
def site(tmp_path, store_settings):
    """Its settings are in its site.toml, so commands find the store too."""
    folder = tmp_path / "site"
    folder.mkdir(mode=0o700)
    url = f"[store]\nurl = '{store_settings['url']}'\n" if store_settings else ""
    (folder / "site.toml").write_text(url)
    return Site(folder)
