import json
import socket
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import pytest

from tests.outputs.examples import incident
from tests.outputs.receivers import until, webhook
from wardwatch.outputs import courier, dispatcher
from wardwatch.outputs.dispatcher import Dispatcher
from wardwatch.site.folder import Site
from wardwatch.site.keeping import Results, keep
from wardwatch.site.review import Review
from wardwatch.store.database import StoreUnavailable
from wardwatch.store.sensors import SensorHealth

WATCHING = SensorHealth("ward-3", "eth1", "watching", 0, 0, 0, 500, 1.0, 2)


@pytest.fixture(autouse=True)
def quick_polls(monkeypatch):
    monkeypatch.setattr(dispatcher, "POLL_SECONDS", 0.02)


def site_with(folder, *places):
    (folder / "site.toml").write_text("".join(f'[[outputs]]\nformat = "eve"\n{place}\n' for place in places))
    return Site(folder)


def test_a_sensor_sends_heartbeats_and_alarms_and_flushes_as_it_ends(tmp_path):
    with webhook() as server:
        site, health = site_with(tmp_path, f'url = "{server.url}"'), Mock(return_value=WATCHING)
        with Dispatcher(site, health) as running:
            until(lambda: server.taken)
            keep(site, Results([incident()], live=True))
            until(lambda: running.counts()[0].delivered)
            keep(site, Results([incident(summary="More.", last_seen=incident().last_seen + 1)], live=True))
            until(lambda: running.counts()[0].pending)
            health.return_value = replace(WATCHING, state="stopped")
    told = [event["wardwatch"].get("state") or event["wardwatch"]["summary"] for event in server.taken]
    assert told[:2] == ["watching", incident().summary]
    assert sorted(told[2:]) == ["More.", "stopped"]
    assert (server.taken[0]["host"], server.taken[0]["wardwatch"]["drops"]) == ("ward-3", 2)


def test_a_receiver_that_hangs_holds_up_neither_another_output_nor_the_exit(tmp_path, monkeypatch):
    monkeypatch.setattr(dispatcher, "EXIT_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        site = site_with(tmp_path, f'url = "tcp://127.0.0.1:{deaf.getsockname()[1]}"', 'file = "eve.json"')
        keep(site, Results([incident()]))
        with Dispatcher(site) as running:
            until(lambda: running.counts()[1].delivered and running.counts()[0].pending)
        assert [(one.pending, one.failures) for one in running.counts()[:1]] == [(1, 0)]
    assert [json.loads(line)["event_type"] for line in (tmp_path / "eve.json").open()] == ["alert"]


def test_while_the_store_is_away_the_heartbeat_goes_on_and_one_warning_is_given(tmp_path):
    warnings = []
    with webhook() as server:
        site = site_with(tmp_path, f'url = "{server.url}"\nname = "siem"\nheartbeat_minutes = 0.0005')
        keep(site, Results([incident()]))
        site.store.reading = Mock(side_effect=StoreUnavailable("it is away"))
        with Dispatcher(site, lambda: WATCHING, warnings.extend) as running:
            until(lambda: len(server.taken) > 2)
            del site.store.reading
            until(lambda: running.counts()[0].delivered)
    assert warnings == ["output siem: it is away", "output siem: it works again"]


def test_after_fifty_kills_full_disks_and_an_outage_each_stored_alarm_is_delivered(tmp_path):
    with webhook() as server:
        site = site_with(tmp_path, f'url = "{server.url}"', 'file = "eve.json"')
        server.answer = lambda _: 503 if len(server.requests) in (2, 3) else 200
        command = [sys.executable, "-m", "tests.outputs.killed_senders", tmp_path, "50"]
        run = subprocess.run(
            command, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE, text=True, check=True
        )
        taken_between_kills, server.answer = len(server.taken), lambda _: 200
        time.sleep(0.02)  # the last one's hold
        assert courier.deliver_owed(site) == []
    stored = {one.incident.id for one in Review(site).incidents()}
    assert set(run.stdout.split()) <= stored and len(stored) >= 40 and taken_between_kills > 1
    in_file = []
    for line in (tmp_path / "eve.json").read_text().splitlines():
        with suppress(json.JSONDecodeError):  # cut short by the full disk
            in_file.append(json.loads(line))
    for events in (server.taken, in_file):
        assert {event["wardwatch"]["incident_id"] for event in events} == stored
        assert len({event["wardwatch"]["record_id"] for event in events}) == len(stored)
