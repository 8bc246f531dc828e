import json
import sqlite3
import time
from unittest.mock import Mock

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from typer.testing import CliRunner

from tests.traffic import ATTACKER, CLIENT, SERVER, host
from wardwatch.cli.app import app
from wardwatch.errors import InputError
from wardwatch.settings import Settings
from wardwatch.settings.store import Retention
from wardwatch.simulate import attacks
from wardwatch.simulate.recording import Recording
from wardwatch.site.folder import Site
from wardwatch.site.review import Review
from wardwatch.site.scanning import scan_site
from wardwatch.store import outbox, retention, tables  # noqa: F401
from wardwatch.store.suppressions import Scope
from wardwatch.store.totals import load_hourly_totals

DAY = 86_400


@pytest.fixture
def site(any_site):
    return any_site


@pytest.fixture
def port_scan(tmp_path):
    def write(at=0, attackers=(ATTACKER,), target=SERVER, ports=40):
        recording = Recording()
        recording.udp(at, CLIENT, SERVER, 5000, bytes(58), bytes(158))
        recording.who_has(at, CLIENT, SERVER)
        for number, attacker in enumerate(attackers):
            attacks.port_scan(recording, at + 1 + 3 * number, attacker, target, range(1, ports + 1))
        return recording.write(tmp_path / f"{at}.pcap")

    return write


def totals_of(site, device):
    with site.store.reading() as connection:
        rows = load_hourly_totals(connection, site.network).filter(device=device.mac)
    return rows.select("sent", "received", "flows").sum().row(0)


def test_the_migrations_build_the_tables_that_the_code_uses(site):
    with site.store.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []
    assert {path.stat().st_mode & 0o077 for path in (site.folder, *site.folder.iterdir())} == {0}


def test_the_same_input_twice_is_stored_once(site, port_scan):
    first, second = (scan_site(site, port_scan()) for _ in range(2))
    (stored,) = Review(site).incidents()
    assert (stored.revision, first.incidents, len(site.devices())) == (1, second.incidents, 3)
    assert totals_of(site, CLIENT) == (100, 200, 1)
    flows = Review(site).incident(stored.incident.id[:4])[1]
    assert (flows.height, set(flows["src_addr"]), set(flows["state"])) == (
        25,
        {ATTACKER.address},
        {"refused"},
    )


def test_two_captures_of_one_hour_add_up(site, port_scan):
    for at in (0, 600):
        scan_site(site, port_scan(at))
    assert totals_of(site, CLIENT) == (200, 400, 2)


def test_a_recurrence_joins_an_open_incident_but_not_a_judged_one(site, port_scan):
    review = Review(site)
    ids = [scan_site(site, port_scan(day * DAY)).incidents[0].id for day in range(2)]
    assert [(one.incident.id, one.revision) for one in review.incidents()] == [(ids[0], 2)] == [(ids[1], 2)]
    review.dismiss(ids[0], "authorised", "engineer")
    assert scan_site(site, port_scan(DAY)).summary.hidden == {"dismissed": 1}
    assert scan_site(site, port_scan(2 * DAY)).incidents[0].id != ids[0]


def test_a_false_alarm_stays_away_until_it_is_undone(site, port_scan):
    review = Review(site)
    decision = review.dismiss(scan_site(site, port_scan()).incidents[0].id, "false-alarm", "engineer")
    assert scan_site(site, port_scan(DAY)).incidents == []
    assert len(scan_site(site, port_scan(30 * DAY, target=CLIENT)).incidents) == 1
    assert len(scan_site(site, port_scan(60 * DAY, ports=500)).incidents) == 1
    review.undo(decision.number, "engineer")
    assert {one.status for one in review.incidents()} == {"open"}
    assert review.decisions()[0][0].undone_by == "engineer"


def test_a_suppression_hides_old_and_new_incidents_until_it_expires(site, port_scan, monkeypatch):
    review = Review(site)
    scan_site(site, port_scan(attackers=(ATTACKER, host(5, "10.0.9"))))
    review.suppress(Scope(kind="scan", sources=("10.0.0.0/24",)), "a planned test", "engineer", days=1)
    assert [
        one.sources
        for one in scan_site(site, port_scan(30 * DAY, attackers=(ATTACKER, host(5, "10.0.9")))).incidents
    ] == [["10.0.9.5"]]
    assert review.decisions()[0][1] == 2
    monkeypatch.setattr(time, "time", Mock(return_value=time.time() + 2 * DAY))
    assert {one.status for one in review.incidents()} == {"open"}


def test_age_drops_totals_but_no_unreviewed_alarm(site, port_scan, monkeypatch):
    scan_site(site, port_scan())
    monkeypatch.setattr(time, "time", Mock(return_value=time.time() + 500 * DAY))
    scan_site(site, port_scan(500 * DAY, attackers=()))
    assert (totals_of(site, CLIENT), len(Review(site).incidents())) == ((100, 200, 1), 1)


def test_the_disk_cap_says_what_it_dropped(tmp_path, port_scan, store_settings):
    site = Site(tmp_path / "site", Settings(retention=Retention(megabytes=1), store=store_settings))
    attackers = [host(number, f"10.0.{network}") for network in range(1, 5) for number in range(1, 200)]
    (warning,) = scan_site(site, port_scan(attackers=attackers)).summary.warnings
    kept = len(Review(site).incidents())
    assert 0 < kept < len(attackers)
    assert f"{len(attackers) - kept} unreviewed alarms" in warning
    with site.store.reading() as connection:
        assert f"{len(attackers) - kept} unreviewed alarms" in retention.lost_alarms(connection)[0]
    assert site.store.path is None or site.store.path.stat().st_size <= 10**6


def test_two_networks_with_the_same_addresses_stay_apart(tmp_path, port_scan, store_settings):
    north, south = (
        Site(tmp_path / "site", Settings(network=name, store=store_settings)) for name in ("north", "south")
    )
    scan_site(north, port_scan())
    assert (south.devices(), Review(south).incidents()) == ([], [])
    assert scan_site(south, port_scan()).incidents[0].id != Review(north).incidents()[0].incident.id
    Review(north).suppress(Scope(kind="scan"), "a planned test", "engineer", days=1)
    assert [Review(one).incidents()[0].status for one in (north, south)] == ["suppressed", "open"]


def test_a_damaged_or_later_store_is_refused(tmp_path):
    site = Site(tmp_path / "site")
    with sqlite3.connect(site.folder / "store.db") as connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    connection.close()
    with pytest.raises(InputError, match="from a later Wardwatch"):
        Site(site.folder)
    (site.folder / "store.db").write_bytes(b"something else" * 100)
    with pytest.raises(InputError, match="not a database"):
        Site(site.folder)


def test_reviewing_from_the_command_line(site, port_scan):
    def run(*arguments):
        return CliRunner().invoke(
            app, list(map(str, (*arguments, "--site", site.folder))), catch_exceptions=False
        )

    (incident,) = json.loads(run("scan", port_scan(), "--format", "json").stdout)["incidents"]
    assert (
        "Decision 1: dismiss"
        in run("incidents", "dismiss", incident["id"], "--reason", "duplicate", "--note", "\x1b[2J").stdout
    )
    assert "1 dismissed or suppressed" in run("incidents").stdout
    shown = run("incidents", "show", incident["id"]).stdout
    assert ("refused" in shown, "\\x1b[2J" in shown) == (True, True)
    assert run("incidents", "undo", 1).exit_code == 0
    assert "Decision 2: comment on" in run("incidents", "comment", incident["id"], "asked the ward").stdout
    assert "asked the ward" in run("incidents", "show", incident["id"]).stdout
    assert incident["id"] in run("incidents", "list", "--search", ATTACKER.address).stdout
    assert "No incidents" in run("incidents", "list", "--search", "flood").stdout
    assert "hides 1 incident" in run("incidents", "suppress", incident["id"], "--reason", "a test").stdout
    assert run("scan", port_scan(), "--fail-on", "low").exit_code == 0
    assert len(json.loads(run("devices", "--format", "json").stdout)["devices"]) == 3
