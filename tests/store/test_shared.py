"""Several sensors on one PostgreSQL server."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from typer.testing import CliRunner

from tests.store.builders import device, health, incident, mac, packets_of, report, stored, totals, wait_until
from tests.stored.contents import KEPT, copy_of_site, store_contents
from tests.stores import PASSWORD, site_at
from wardwatch.cli.app import app
from wardwatch.devices.device import Asset
from wardwatch.errors import InputError
from wardwatch.settings import Settings, load_settings
from wardwatch.site import keeper
from wardwatch.site.folder import Site
from wardwatch.site.keeper import Keeper
from wardwatch.site.keeping import Results
from wardwatch.site.moving import move_store
from wardwatch.site.review import Review
from wardwatch.store.database import StoreUnavailable
from wardwatch.store.incident_queries import changes_since
from wardwatch.store.sensors import load_sensors
from wardwatch.store.suppressions import Scope


@pytest.fixture
def sensors(tmp_path, postgresql, monkeypatch):
    monkeypatch.setattr(keeper, "RETRY_SECONDS", 0.05)
    url = postgresql.emptied()
    return [site_at(tmp_path / name, name, url=url) for name in ("north", "south")]


def test_an_attack_seen_by_two_sensors_is_one_incident_counted_once(sensors):
    def watch(site, key, lag):
        for second in range(10, 20):
            seen = totals(mac(2), lag, second, 10 * second - lag)
            report(site, incident(key, lag, second), devices=[device(2, last=second)], hourly_totals=seen)

    with ThreadPoolExecutor() as threads:
        list(threads.map(watch, sensors, "ab", (0, 1)))
    (one,) = stored(sensors[0])
    assert (one.sensors, one.incident.evidence, packets_of(sensors[1], mac(2))) == (
        ("north", "south"),
        {},
        190,
    )
    assert not (sensors[0].folder / "store.db").exists()


def test_a_follower_misses_no_change_of_sensors_that_start_together(tmp_path, postgresql):
    url = postgresql.emptied(of_tables=True)
    sites = [site_at(tmp_path / name, name, url=url) for name in "ab"]

    def watch(site):
        for number in range(15):
            report(
                site,
                incident(f"{site.folder.name}{number:02}", source=f"10.0.{ord(site.folder.name)}.{number}"),
            )

    followed = []
    with ThreadPoolExecutor() as threads:
        watchers = [threads.submit(watch, site) for site in sites]

        def has_followed_all():
            is_over = all(watcher.done() for watcher in watchers)
            with sites[0].reading() as connection:
                followed.extend(
                    one.changed for one in changes_since(connection, None, max(followed, default=0))
                )
            return is_over

        wait_until(has_followed_all)
    assert followed == list(range(1, 31))


def test_sensors_work_through_a_restart_of_the_database_and_of_themselves(sensors, postgresql):
    north, south = sensors
    report(north, incident("f", source="10.0.0.9"), devices=[device(2)])
    Review(north).dismiss("f", "false-alarm", "engineer")
    Review(north).edit_device(mac(2), Asset(criticality="high"), "engineer")
    with Keeper(north):  # takes its copy of the verdicts
        pass
    with Keeper(south) as running:
        postgresql.stop()
        try:
            assert running.keep(Results([incident("b", last=12)], health=health("south"), live=True))
            for run in range(2):
                with Keeper(Site(north.folder)) as restarted:
                    assert restarted.lessons.relations == ["port-scan 80"]
                    assert restarted.lessons.assets == {mac(2): Asset(criticality="high")}
                    for second in range(100 * run + 1, 100 * run + 20):
                        seen = totals(mac(2), 100 * run, second, second % 100)
                        assert restarted.keep(
                            Results([incident(first=100 * run, last=second)], hourly_totals=seen, live=True)
                        )
                    assert restarted.waiting == 2 * (run + 1)
                    assert "results wait for the store" in restarted.problem
                    assert PASSWORD not in restarted.problem
        finally:
            postgresql.start()
        wait_until(lambda: not running.waiting and not running.problem)
    with Keeper(north):
        pass
    with north.reading() as connection:
        assert [one.name for one in load_sensors(connection, north.network)] == ["south"]
    assert [(one.status, one.sensors) for one in stored(north)] == [
        ("dismissed", ("north",)),
        ("open", ("north", "south")),
    ]
    assert packets_of(north, mac(2)) == 2 * 19


@pytest.mark.parametrize(
    "kept", sorted(path.parent for path in KEPT.glob("*/site")), ids=lambda path: path.name
)
def test_a_stored_site_moves_whole(tmp_path, postgresql, kept):
    folder = copy_of_site(kept, tmp_path)
    before = store_contents(folder)
    with (folder / "site.toml").open("a") as settings:
        settings.write(f"\n[store]\nurl = '{postgresql.emptied()}'\n")
    moved = CliRunner().invoke(app, ["store", "move", "--site", str(folder)], catch_exceptions=False)
    assert f"{len(before['incidents'])} incidents" in moved.output
    after = store_contents(folder)
    assert after["audit"]["events"].pop()["action"] == "move store"
    assert after == before
    assert not (folder / "store.db").exists()
    comment = Review(Site(folder)).comment(next(iter(before["incidents"])), "moved", "engineer")
    assert comment.number == len(before["decisions"]) + 1


def test_a_second_site_moves_in_beside_the_first_and_only_once(tmp_path, sensors):
    shared, own = sensors[0], site_at(tmp_path / "own", "east")
    for site, key, number in (shared, "a", 1), (own, "b", 2):
        source = f"10.0.0.{number}"
        report(
            site,
            incident(key, source=source),
            devices=[device(number), device(3)],
            hourly_totals=totals(mac(3), number, 9, 5),
        )
        Review(site).suppress(Scope(sources=(source,)), "a test", "engineer", days=1)
    own = site_at(own.folder, "east", url=shared.settings.store.url.get_secret_value())
    assert "store move" in own.warnings[0]
    for _ in range(2):
        move_store(own)[1].rename(own.folder / "store.db")  # as after a crash before the file was renamed
    assert [(one.incident.id[0], one.suppression) for one in stored(shared)] == [("a", 1), ("b", 2)]
    assert (len(shared.devices()), len(Review(shared).decisions()), packets_of(shared, mac(3))) == (3, 2, 5)


def test_other_settings_leave_a_site_in_its_shared_store(sensors):
    report(Site(sensors[0].folder, Settings(trusted_domains=["example.com"])), incident())
    assert len(stored(sensors[1])) == 1


def test_a_wrong_password_is_not_shown(tmp_path, postgresql):
    site = site_at(tmp_path / "site", url=postgresql.url.replace(PASSWORD, "wrong-secret"))
    with pytest.raises(StoreUnavailable, match="password authentication failed") as refusal:
        site.devices()
    assert "wrong-secret" not in f"{refusal.value} {site.settings!r} {site.settings.model_dump_json()}"


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgresql://ward:s3cret@db.example/ward?sslmode=require", "verified TLS"),
        ("postgresql://ward:s3cret@localhost,db.example/ward?sslmode=disable", "verified TLS"),
        ("postgresql://ward:s3cret@localhost/ward?hostaddr=192.0.2.1&sslmode=prefer", "verified TLS"),
        ("postgresql://ward:s3cret@localhost/ward?host=db.example&sslmode=verify-ca", "verified TLS"),
        ("postgresql://ward:a@s3cret@localhost/ward", "%40"),
        ("postgresql://ward:s3cret/a@localhost/ward", "%2F"),
        ("postgresql://ward:s3cret%zz@localhost/ward", "%25"),
        ("postgresql://ward:s3cret?a@localhost", "write the url as"),
        ("mysql://ward:s3cret@localhost/ward", "write the url as"),
    ],
)
def test_an_unsafe_or_malformed_url_is_refused_without_its_password(tmp_path, url, cause):
    (tmp_path / "site.toml").write_text(f"[store]\nurl = '{url}'")
    with pytest.raises(InputError, match=cause) as refusal:
        load_settings(tmp_path / "site.toml")
    assert "s3cret" not in str(refusal.value)


def test_another_machine_gets_verified_tls_by_default(tmp_path):
    (tmp_path / "site.toml").write_text("[store]\nurl = 'postgresql://ward@db.example/ward'")
    assert load_settings(tmp_path / "site.toml").store.connection["sslmode"] == "verify-full"
