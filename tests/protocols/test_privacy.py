"""Marker names, numbers, passwords and vital values go into every protocol, and must come out nowhere."""

import base64
import json
import sqlite3
import zipfile
import zlib
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest

from tests.protocols.examples import BASIC, MONITOR, PATIENT, TOPIC, in_every_protocol
from tests.protocols.reading import RECORDINGS, Reading
from tests.recording import made_up
from tests.traffic import ATTACKER, CLIENT, SERVER, host
from wardwatch.simulate import attacks, dicom, hl7, payloads
from wardwatch.simulate.frames import Host
from wardwatch.simulate.recording import Recording

IMPOSSIBLE_RATE = "486.213"
MARKERS = (*made_up.PRIVATE, BASIC, IMPOSSIBLE_RATE)
# Each runs in a folder of its own, which is also its temporary folder, and all that it leaves there is searched.
COMMANDS = [
    "scan",
    "scan --format json",
    "scan --site site",
    "learn --site site --method none --format json",
    "devices --format json",
    "devices --format csv",
    "flows -o flows.csv",
    "flows -o flows.parquet",
]


def attacked(recording):
    """Incidents have the most to say, so the marked data is attacked in every way."""

    def result(at, rate=made_up.HEART_RATE):
        return MONITOR.result(at, at, {hl7.HEART_RATE: rate})

    connection = recording.connect(10, CLIENT, SERVER, hl7.PORT)
    session = payloads.mqtt_log_in(
        recording.connect(10, CLIENT, SERVER, 1883), made_up.USER, made_up.PASSWORD
    )
    for at in range(10, 60):
        hl7.deliver(connection.wait_until(at), result(at))
        session.wait_until(at).send(payloads.mqtt_publish(TOPIC, f"hr={made_up.HEART_RATE}".encode()))
    attacks.send_as_device(recording, 40, ATTACKER, SERVER, map(result, range(10, 15)))
    attacks.send_as_device(recording, 20.5, SERVER, host(30), [result(20, IMPOSSIBLE_RATE)])
    attacks.rewrite_in_transit(connection, ATTACKER, result(60), result(60, "99.9999"))
    connection.hosts = Host(CLIENT.address, ATTACKER.mac), SERVER
    connection.send(result(61, IMPOSSIBLE_RATE))
    attacks.wildcard_subscription(recording, 50, ATTACKER, SERVER)
    attacks.title_guessing(recording, 0, ATTACKER, SERVER)
    association = dicom.associate(recording.connect(0, ATTACKER, SERVER, dicom.PORT), "A", "B")
    dicom.find(association, {dicom.NAME: "*"}, PATIENT)
    for number in range(25):
        dicom.move(association, PATIENT | {dicom.STUDY: f"{made_up.STUDY}.{number}"})


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    recording, folder = Recording(), tmp_path_factory.mktemp("marked")
    in_every_protocol(recording)
    attacked(recording)
    content = recording.write(folder / "whole.pcap").read_bytes()
    assert leaks(content) == set(MARKERS) - {made_up.GIVEN_NAME}
    recording.start += 30 * 86_400
    recording.write(folder / "snapped.pcap", snap_length=140)
    return [folder / "whole.pcap", *RECORDINGS.iterdir(), folder / "snapped.pcap"]


def leaks(content):
    def forms(marker):
        plain = marker.encode()
        return plain, plain.hex().encode(), base64.b64encode(plain)[:-4], marker.encode("utf-16-le")

    return {
        marker
        for marker in MARKERS
        if any(form.lower() in content.lower() for form in forms(marker)[: 2 + 2 * (len(marker) > 8)])
    }


def contents(path):
    """With whatever is packed inside it unpacked."""

    def unpacked(content):
        return pl.read_parquet(content).write_csv().encode() if content.startswith(b"PAR1") else content

    parts = [path.read_bytes()]
    if path.suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            parts = [archive.read(name) for name in archive.namelist()]
    elif path.suffix == ".db":
        with closing(sqlite3.connect(path)) as store:
            parts += [
                zlib.decompress(flows)
                for (flows,) in store.execute("SELECT flows FROM incidents WHERE flows NOT NULL")
            ]
    return b"\n".join(map(unpacked, parts))


@pytest.fixture
def run_in_folder(wardwatch, tmp_path, monkeypatch):
    """Returns the finished process, having searched all that it printed and left behind."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("COLUMNS", "1000")  # so that no marker is hidden by a line break

    def run(*arguments):
        process = wardwatch(*arguments)
        left = [path.name.encode() + contents(path) for path in Path(tmp_path).rglob("*") if path.is_file()]
        assert leaks(b"\n".join([process.stdout.encode(), process.stderr.encode(), *left])) == set()
        return process

    return run


@pytest.mark.parametrize("command", COMMANDS)
def test_no_marker_comes_out(command, inputs, run_in_folder):
    name, *options = command.split()
    process = run_in_folder(name, *inputs, *options)
    assert process.returncode == 0
    if command == "scan --format json":
        said = json.dumps(json.loads(process.stdout)["incidents"])
        found = (
            "rewritten-packets",
            "altered-readings",
            "impossible-readings",
            "replayed-messages",
            "impostor",
        )
        found += ("title-guessing", "bulk-retrieval", "wildcard-subscription")
        assert [detector for detector in found if detector not in said] == []


def test_no_marker_comes_out_in_an_error(inputs, run_in_folder, tmp_path_factory):
    folder, content = tmp_path_factory.mktemp("damaged"), inputs[0].read_bytes()
    cut = content.index(made_up.FAMILY_NAME.encode())
    (folder / "damaged.pcap").write_bytes(content[: cut + 20] + content[cut:][:5000])
    (folder / "no-capture.pcap").write_bytes(content[cut:])
    assert run_in_folder("scan", folder / "damaged.pcap").returncode in (0, 2)
    assert run_in_folder("scan", folder / "no-capture.pcap").returncode == 2


def test_no_marker_leaves_a_parser(inputs):
    for path in inputs:
        reading = Reading(path)
        assert leaks(str(reading.messages).encode()) == set()
        assert round(float(made_up.HEART_RATE) * 1000) not in reading.statements["content"]
