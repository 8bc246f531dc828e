"""users, audit, backup and serve, as an administrator uses them."""

import csv
import io
import json
import re
import signal
import subprocess
import sys

import httpx2
import pytest
from typer.testing import CliRunner

from tests.console.clients import PASSWORD, log_in, visitor
from tests.traffic import ATTACKER, SERVER
from wardwatch.cli import serve
from wardwatch.cli.app import app
from wardwatch.cli.demo import demo
from wardwatch.console.app import create_app
from wardwatch.errors import InputError
from wardwatch.simulate import attacks, ward
from wardwatch.simulate.recording import Recording
from wardwatch.site.folder import Site
from wardwatch.store.audit import acting_as, record_event


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path / "site")


@pytest.fixture
def run(site):
    return commands_on(site)


def commands_on(site):
    def invoke(*arguments, typed=None):
        words = [*map(str, arguments), "--site", str(site.folder)]
        result = CliRunner().invoke(app, words, input=typed, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return invoke


def quiet_moment(recording):
    attacks.port_scan(recording, 3600, ATTACKER, SERVER, ports=[80])


def actions(run):
    return [event["action"] for event in json.loads(run("audit", "--format", "json"))["events"]]


def test_the_life_of_an_account(any_site):
    run = commands_on(any_site)
    assert run("users", "list") == "No accounts.\n"
    run("users", "add", "Zoë", typed=f"\ufeff{PASSWORD}\r\n")
    assert re.search(r"zoë +viewer", run("users", "list"))
    client = visitor(create_app(any_site))
    assert log_in(client, "zoe\u0308").status_code == 303
    run("users", "role", "zoë", "Analyst")
    secret = run("users", "token", "zoë", "--label", "[red]siem\x1b[2J").strip()
    assert client.get("/api/openapi.json", headers={"Authorization": f"Bearer {secret}"}).is_success
    listed = run("users", "tokens")
    assert "[red]siem\\x1b[2J" in listed and secret not in listed
    (token,) = json.loads(run("users", "tokens", "--format", "json"))["tokens"]
    run("users", "revoke", token["id"])
    run("users", "password", "zoë", typed="another few words in a row")
    assert client.get(run("users", "link", "zoë").strip()).status_code == 303
    run("users", "remove", "zoë")
    assert actions(run) == [
        *("add account", "log in", "set role", "create token", "revoke token", "set password"),
        *("create login link", "log in", "remove account"),
    ]


@pytest.mark.parametrize(
    ("arguments", "typed", "cause"),
    [
        (("add", "new"), "", "15 to 256 characters"),
        (("add", "new"), "a" * 20, "different"),
        (("add", "new\x1b"), PASSWORD, "a name has"),
        (("password", "nobody"), PASSWORD, "no account"),
        (("token", "nobody", "--days", "nan"), "", "lasts for"),
        (("revoke", "abc"), "", "no token"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(run, arguments, typed, cause):
    with pytest.raises(InputError, match=cause):
        run("users", *arguments, typed=typed)
    assert actions(run) == []


def test_the_trail_covers_the_command_line(run, tmp_path, monkeypatch):
    monkeypatch.setenv("LOGNAME", "engineer")
    monkeypatch.delenv("SUDO_USER", raising=False)
    recording = Recording()
    attacks.port_scan(recording, 0, ATTACKER, SERVER)
    capture, assets = recording.write(tmp_path / "scan.pcap"), tmp_path / "assets.csv"
    assets.write_text("address,name\n10.0.0.1,Pump\n")
    (incident,) = json.loads(run("scan", capture, "--assets", assets, "--format", "json"))["incidents"]
    run("incidents", "confirm", incident["id"], "--author", "someone else")
    run("incidents", "undo", 1)
    quiet = Recording()
    quiet_moment(quiet)
    run("learn", quiet.write(tmp_path / "quiet.pcap"), "--method", "none")
    run("backup", tmp_path / "copy")
    events = json.loads(run("audit", "--format", "json"))["events"]
    assert [one["action"] for one in events] == ["import assets", "confirm", "undo", "learn", "back up"]
    assert {(one["actor"], one["origin"]) for one in events} == {("engineer", "command line")}


def test_formulas_and_escapes_stay_text_in_the_trail(site, run, tmp_path):
    with acting_as("@SUM(A1)", "console"), site.store.writing() as connection:
        record_event(connection, "comment", "=1+1", '-2+3\x1b[2J\n"forged", line')
    assert run("audit").splitlines()[0].endswith('=1+1  -2+3\\x1b[2J\\n"forged", line')
    run("audit", "-o", tmp_path / "trail.csv")
    (row,) = csv.DictReader(io.StringIO((tmp_path / "trail.csv").read_text()))
    assert (row["actor"], row["subject"]) == ("'@SUM(A1)", "'=1+1")
    assert row["detail"] == '\'-2+3\\x1b[2J\\n"forged", line'
    assert (tmp_path / "trail.csv").stat().st_mode & 0o077 == 0
    assert run("audit", "--actor", "@SUM(A1)").count("\n") == 1
    assert run("audit", "--since", "2200-01-01") == "No events.\n"
    with pytest.raises(InputError):
        run("audit", "-o", site.folder / "store.db")


def test_serve_says_how_to_get_in_and_stops_cleanly(site):
    command = [sys.executable, "-m", "wardwatch", "serve", "--port", "0", "--site", site.folder]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = server.stderr.readline().split()[-1]
            assert "wardwatch users add" in server.stderr.readline()
            assert httpx2.get(f"{url}/api/openapi.json", trust_env=False).status_code == 401
        finally:
            server.send_signal(signal.SIGTERM)
        assert (server.stderr.read(), server.wait(30)) == ("", 0)


def test_the_demo_prints_a_link_that_logs_in_once(monkeypatch, capsys):
    statuses = []

    def visit(_):
        link = capsys.readouterr().err.split()[-1]
        statuses.extend(httpx2.get(link, trust_env=False).status_code for _ in range(2))
        raise KeyboardInterrupt

    monkeypatch.setattr(ward, "ordinary_day", quiet_moment)
    monkeypatch.setattr(ward, "add_attacks", lambda _: None)
    monkeypatch.setattr(serve, "sleep", visit)
    demo(serve=True)
    assert statuses == [303, 401]
