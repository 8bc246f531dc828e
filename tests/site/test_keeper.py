import resource
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

import polars as pl
import pytest

from tests.store.builders import (
    DAY,
    HOUR,
    device,
    incident,
    mac,
    packets_of,
    report,
    stored,
    totals,
    wait_until,
)
from tests.stores import site_at
from wardwatch.site import keeper
from wardwatch.site.keeper import Keeper
from wardwatch.site.keeping import Results
from wardwatch.site.review import Review


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(keeper, "RETRY_SECONDS", 0.05)


@contextmanager
def locked(site):
    with closing(sqlite3.connect(site.store.path)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        yield


@contextmanager
def full_disk():
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_on_a_full_disk_a_site_opens_and_is_read_and_results_wait_for_room(tmp_path):
    report(site_at(tmp_path / "site"), incident("c", source="10.0.0.3"))
    with ExitStack() as until_room:
        until_room.enter_context(full_disk())
        site = site_at(tmp_path / "site")
        with Keeper(site) as running, ThreadPoolExecutor(4) as threads:
            assert not running.keep(Results([incident()], live=True))
            assert [len(one) for one in threads.map(stored, [site] * 20)] == [1] * 20
            wait_until(lambda: running.is_blocked)
            until_room.close()
            wait_until(lambda: not running.waiting and not running.is_blocked)
    assert len(stored(site)) == 2


def test_it_tells_of_each_revision_once_and_follows_verdicts(any_site):
    told = []
    with Keeper(any_site, lambda revised, _: told.extend(one.event for one in revised)) as running:
        for last in (10, 10, 20):
            seen = totals(mac(2), 0, last, last)
            assert running.keep(Results([incident(last=last)], {}, [device(2)], seen, live=True))
            wait_until(lambda: not running.waiting)
        Review(any_site).dismiss("a", "false-alarm", "engineer")
        wait_until(lambda: running.lessons.relations == ["port-scan 80"])
    assert (told, packets_of(any_site, mac(2)), running.problem) == (["opened", "updated"], 20, None)
    assert {path.stat().st_mode & 0o077 for path in any_site.folder.rglob("*")} == {0}


def test_a_nightly_false_alarm_stays_hidden_until_one_night_is_far_more(any_site):
    told, total = [], 0
    with Keeper(
        any_site, lambda revised, _: told.extend((one.event, one.status) for one in revised)
    ) as running:
        for night, amount in enumerate([100] * 6 + [400]):
            total += amount
            running.keep(Results([incident(last=night * DAY + 10, magnitude=total)], live=True))
            wait_until(lambda: not running.waiting)
            if not night:
                Review(any_site).dismiss("a", "false-alarm", "engineer")
    hidden = [("opened", "dismissed"), *[("updated", "dismissed")] * 4]
    assert told == [("opened", "open"), *hidden, ("escalated", "open")]


def test_a_full_spool_gives_up_totals_but_no_incident(tmp_path):
    site = site_at(tmp_path / "site", spool_megabytes=1)
    hours = pl.concat([totals(mac(2), 0, 1, 1)] * 9000).with_columns(pl.col("hour") + pl.int_range(9000))
    large = [incident(f"{n:03}", source=f"10.0.1.{n}", advice="x" * 20_000) for n in range(60)]
    with Keeper(site) as running:
        with locked(site):
            assert running.keep(Results(large[:20], hourly_totals=hours, live=True))
            assert "hourly totals" in running.problem
            assert not running.keep(Results(large[20:], live=True))
            assert "is full" in running.problem
        wait_until(lambda: not running.waiting)
    assert len(stored(site)) == 60
    assert 0 < packets_of(site, mac(2)) < 9000


def test_results_reach_the_store_when_no_spool_can_be_written(any_site):
    any_site.sensor_folder.write_text("in the way")
    with Keeper(any_site) as running:
        wait_until(lambda: running.keep(Results([incident()], live=True)))
        assert "cannot be put aside" in running.problem
    assert len(stored(any_site)) == 1


def test_a_damaged_spool_is_set_aside(tmp_path):
    site = site_at(tmp_path / "site")
    site.sensor_folder.mkdir()
    (site.sensor_folder / "spool.db").write_text("something else" * 100)
    with Keeper(site) as running:
        wait_until(lambda: running.keep(Results([incident()], live=True)))
        assert "damaged" in running.problem
    assert len(stored(site)) == 1


def test_a_result_that_cannot_be_stored_does_not_hold_up_the_rest(any_site):
    report(any_site, incident("c", source="10.0.0.3"))
    with Keeper(any_site) as running:
        running.keep(
            Results([incident("b", last=1 << 40, source="10.0.0.1"), incident(last=HOUR)], live=True)
        )
    assert [one.incident.id[0] for one in stored(any_site)] == ["c", "a"]
    assert "1 results that could not be stored" in running.problem
