"""The sensor, on a pipe and on a folder."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from io import BufferedReader
from threading import Event
from urllib.request import urlopen

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.days import DAY, HOUR, SENSOR, SENSORS, beacon, call, ordinary
from tests.traffic import ATTACKER, CLIENT, ROUTER, SERVER, flows_of, outsider
from wardwatch.addresses import address_text
from wardwatch.errors import InputError
from wardwatch.flows.schema import flow_frame
from wardwatch.flows.source import Packets
from wardwatch.growing import Growing
from wardwatch.live.listener import Listener
from wardwatch.live.pipe import Pipe
from wardwatch.live.sensor import Sensor
from wardwatch.pipeline import scan
from wardwatch.settings import Settings
from wardwatch.simulate import attacks
from wardwatch.simulate.recording import Recording
from wardwatch.site.entries import entries_of
from wardwatch.site.folder import Site
from wardwatch.site.keeping import Results
from wardwatch.site.review import Review
from wardwatch.store.sensors import load_sensors
from wardwatch.store.spool import Spool


class Heard(Listener):
    def __init__(self):
        self.incidents, self.lessons, self.warnings = [], [], []

    def incident(self, incident, devices):
        self.incidents.append(incident)

    def learned(self, result):
        self.lessons.append(result)

    def warning(self, text):
        self.warnings.append(text)


def wait_for(condition):
    deadline = time.monotonic() + 200  # room for compiling
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@contextmanager
def watching(site, source, **options):
    sensor = Sensor(site, str(source), listener=(heard := Heard()), **options)
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(sensor.run)
        try:
            yield sensor, heard
        finally:
            sensor.stop()
            running.result()


def read_through(site, folder, recording, **options):
    """Runs a sensor until it has read a capture that is put in its folder."""
    recording.write(folder / "now.pcap")
    with watching(site, folder, **options) as (sensor, heard):
        last = max(at for at, _ in recording.frames) + recording.start
        wait_for(lambda: abs(time.time() - sensor.lag_seconds - last) < 10)
    return heard


def stored(site):
    return [one for one in Review(site).incidents() if one.incident.detector != "cleartext"]


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path / "site")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "captures").mkdir()
    return tmp_path / "captures"


@pytest.fixture
def pipe(monkeypatch):
    reading, writing = os.pipe()
    with os.fdopen(reading) as standard_input, os.fdopen(writing, "wb", buffering=0) as file:
        monkeypatch.setattr(sys, "stdin", standard_input)
        yield file


def scan_and_flood():
    recording = Recording()
    attacks.port_scan(recording, 0.2, ATTACKER, CLIENT, range(1, 101), pause=0.02)
    attacks.syn_flood(recording, 0.9, ROUTER, SERVER, 443, 1500)
    return recording


def test_a_paced_stream_gives_the_incidents_of_its_file_while_it_is_still_open(site, pipe, tmp_path):
    recording = scan_and_flood()
    header, *records = recording.records()
    with watching(site, "-") as (sensor, heard):
        pipe.write(header)
        started = time.monotonic()
        for at, record in zip(sorted(at for at, _ in recording.frames), records, strict=True):
            time.sleep(max(started + at - time.monotonic(), 0))
            pipe.write(record)
        wait_for(lambda: len(heard.incidents) == 2)
    expected = scan(recording.write(tmp_path / "attack.pcap")).incidents
    assert {one.kind for one in expected} == {"scan", "flood"}
    assert [one.incident for one in stored(site)] == expected
    assert [Review(site).incident(one.id)[1].height for one in expected if one.kind == "scan"] == [25]
    assert (len(heard.incidents), sensor.health.packets) == (2, len(records))


def test_stopping_with_flows_open_gives_the_flows_of_the_file(pipe, tmp_path):
    recording, stop = Recording(), Event()
    recording.connect(1, CLIENT, SERVER, 2575).send(b"still open")
    recording.udp(2, CLIENT, SERVER, 123, bytes(48), bytes(48))
    pipe.write(b"".join(recording.records()))
    feed, live = Pipe(BufferedReader(Growing(sys.stdin.fileno())), stop), []
    for traffic in Packets(feed, feed.reading).traffic(flows=True, batch_rows=100):
        live.append(flow_frame(traffic.metered.closed))
        stop.set()
    assert_frame_equal(
        pl.concat(live).sort("start"), flows_of(recording.write(tmp_path / "a.pcap"), tmp_path)[0]
    )


def test_a_scan_that_spans_a_restart_is_found_and_none_is_told_twice(site, folder):
    recording = Recording()
    attacks.port_scan(recording, 10, ATTACKER, SERVER, range(1, 31))
    attacks.port_scan(recording, 100, outsider(5), SERVER, range(1, 16))
    assert [one.sources for one in read_through(site, folder, recording).incidents] == [[ATTACKER.address]]
    before = stored(site)
    attacks.port_scan(recording, 200, outsider(5), SERVER, range(16, 31))
    assert [one.sources for one in read_through(site, folder, recording).incidents] == [["203.0.0.5"]]
    assert [one.incident.evidence["ports"] for one in stored(site)] == [30, 30]
    assert stored(site)[1:] == before


def test_a_restart_passes_over_what_is_more_than_an_hour_old(site, folder):
    recording = Recording()
    with watching(site, folder) as (sensor, _):
        for hour in (0, 2):
            recording.ping(hour * HOUR, CLIENT, SERVER)
            recording.write(folder / "now.pcap")
            wait_for(lambda: sensor.health.packets == len(recording.frames))
    with watching(site, folder) as (sensor, _):
        wait_for(lambda: sensor.health.packets)
    assert sensor.health.packets == 2


def test_silence_is_one_notice_about_the_sensor(folder, tmp_path):
    site = Site(tmp_path / "site", Settings(sensor={"name": "east", "silence_seconds": 1}))
    with watching(site, folder) as (sensor, heard):
        wait_for(lambda: heard.incidents)
        ordinary(0, hours=1).write(folder / "now.pcap")
        wait_for(lambda: sensor.health.packets)
    assert {(one.incident.detector, one.incident.is_alarm) for one in stored(site)} == {
        ("silent-sensor", False)
    }
    assert heard.incidents[0].summary == f"The sensor east has had no traffic from {folder} for 1 second."
    with site.reading() as connection:
        assert [(one.name, one.state) for one in load_sensors(connection, "main")] == [("east", "stopped")]


def test_a_learning_period_goes_on_after_a_restart_and_ends_on_time(site, folder):
    assert not read_through(site, folder, ordinary(0, hours=12), learn_days=0.9).lessons
    days, second = ordinary(0), ordinary(1, hours=8)
    beacon(second, outsider(7))
    days.frames += [(at + DAY, frame) for at, frame in second.frames]
    heard = read_through(site, folder, days, learn_days=0.9)
    assert [list(result.outside_peers) for result in heard.lessons] == [["maker.example"]]
    assert [(one.incident.kind, one.incident.sources) for one in stored(site)] == [
        ("beacon", [SENSOR.address])
    ]


def test_two_sensors_of_one_site_each_add_their_period(folder, tmp_path):
    def learn_part(name, devices, hours):
        (folder / name).mkdir(exist_ok=True)
        site = Site(tmp_path / "site", Settings().for_sensor(name))
        read_through(site, folder / name, ordinary(0, devices, hours), learn_days=2 / 24)
        return site

    learn_part("west", SENSORS[2:], hours=1)
    learn_part("east", SENSORS[:2], hours=3)
    learned = learn_part("west", SENSORS[2:], hours=3).learned()
    assert {address_text(one) for one in learned.history.hours["address"]} >= {one.address for one in SENSORS}


def test_days_of_ever_new_peers_leave_nothing_old_in_memory(site, folder):
    recording = Recording()
    for day in range(5):
        call(recording, day * DAY, CLIENT, outsider(100 + day), 443)
        attacks.port_scan(recording, day * DAY + 10, outsider(day), SERVER, range(1, 31))
    recording.write(folder / "days.pcap")
    with watching(site, folder) as (sensor, heard):
        wait_for(lambda: len(heard.incidents) == 5)
    left = sensor.scanner.result({})
    assert [one.sources for one in left.incidents] == [["203.0.0.3"], ["203.0.0.4"]]
    peers = {peer.address for device in left.devices if device.mac == CLIENT.mac for peer in device.peers}
    assert peers == {"203.0.0.103", "203.0.0.104"}
    assert (len(stored(site)), len(site.devices([CLIENT.mac])[0].peers)) == (5, 5)


def test_a_log_that_grows(site, folder):
    def attempts(ports):
        common = {"id.orig_h": ATTACKER.address, "id.orig_p": 40000, "id.resp_h": SERVER.address}
        common |= {"proto": "tcp", "conn_state": "REJ", "history": "Sr", "orig_pkts": 1, "resp_pkts": 1}
        return "".join(json.dumps({"ts": 1.7e9 + port, "id.resp_p": port} | common) + "\n" for port in ports)

    with watching(site, folder) as (sensor, heard), (folder / "conn.log").open("w", buffering=1) as log:
        log.write(attempts(range(1, 16)))
        wait_for(lambda: sensor.health.packets == 15)
        log.write(attempts(range(16, 31)))
        wait_for(lambda: heard.incidents)
    assert [(one.incident.kind, one.incident.evidence["ports"]) for one in stored(site)] == [("scan", 30)]


def test_what_the_last_run_left_in_the_spool_is_told(site, folder, tmp_path):
    left = scan(scan_and_flood().write(tmp_path / "attack.pcap")).incidents
    spool = Spool(site.sensor_folder / "spool.db", 10**8)
    spool.put(list(entries_of(Results(left, live=True), "earlier")))
    spool.close()
    with watching(site, folder) as (_, heard):
        wait_for(lambda: heard.incidents or heard.warnings)
    assert ({one.id for one in heard.incidents}, heard.warnings) == ({one.id for one in left}, [])


def test_one_sensor_of_a_name_at_a_time(site, folder):
    scan_and_flood().write(folder / "now.pcap")
    with watching(site, folder) as (sensor, _):
        wait_for(lambda: sensor.health.packets)
        with pytest.raises(InputError, match="already watching"):
            Sensor(site, str(folder)).run()


def test_a_wrong_source_is_named_with_the_interfaces(site):
    with pytest.raises(InputError, match=r"eht0 is no folder, file or interface; the interfaces are .*lo"):
        Sensor(site, "eht0")


def test_the_command_serves_metrics_survives_a_kill_and_flushes_on_sigterm(site):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "wardwatch", "watch", "-", "--site", site.folder, "--format", "json"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)

    def fed(scanner, at):
        attacks.port_scan(recording := Recording(), at, scanner, SERVER, range(1, 31))
        process = subprocess.Popen([*command, "--metrics-port", str(port)], **pipes)
        process.stdin.write(b"".join(recording.records()))
        process.stdin.flush()
        return process

    with fed(ATTACKER, 0) as process:
        told = json.loads(process.stdout.readline())
        metrics = urlopen(f"http://127.0.0.1:{port}/metrics").read().decode().splitlines()
        process.kill()
    assert {"wardwatch_packets_total 60.0", 'wardwatch_incidents_total{severity="medium"} 1.0'} <= set(
        metrics
    )
    with fed(outsider(5), 100) as process:
        next(line for line in process.stderr if line.startswith(b"Watching"))
        process.send_signal(signal.SIGTERM)
        assert (process.wait(), json.loads(process.stdout.read())["sources"]) == (0, ["203.0.0.5"])
    assert [one.incident.id for one in stored(site)][1:] == [told["id"]]
