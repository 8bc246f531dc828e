import gzip
import json
from datetime import datetime

import polars as pl
import pytest

from tests.traffic import ATTACKER, CLIENT, SERVER, host, pcap, saved
from wardwatch.detectors.finding import KINDS
from wardwatch.learning.model import load_model
from wardwatch.simulate import attacks
from wardwatch.simulate.recording import Recording


@pytest.fixture
def capture(tmp_path):
    recording = Recording()
    recording.connect(0, CLIENT, SERVER, 80).send(b"ask").close()
    attacks.port_scan(recording, 1, ATTACKER, SERVER, range(1, 101))
    return recording.write(tmp_path / "scan.pcap")


def test_json_follows_the_contract(wardwatch, capture):
    document = json.loads(wardwatch("scan", capture, "--format", "json").stdout)
    assert {name: document["summary"][name] for name in ("packets", "flows", "skipped")} == {
        "packets": 209,
        "flows": 101,
        "skipped": {},
    }
    assert [(device["mac"], device["addresses"]) for device in document["devices"]] == [
        (one.mac, [one.address]) for one in (CLIENT, SERVER, ATTACKER)
    ]
    (incident,) = document["incidents"]
    assert (incident["kind"], incident["severity"], incident["technique"]["id"]) == (
        "scan",
        "medium",
        "T1046",
    )
    assert (incident["sources"], incident["targets"]) == ([ATTACKER.address], [SERVER.address])
    assert incident["summary"] == "10.0.0.66 probed 100 ports on 10.0.0.20 in under a second."
    assert datetime.fromisoformat(incident["first_seen"]) == datetime.fromisoformat("2026-01-05T00:00:01Z")


def test_gzip_on_standard_input_gives_the_same_text(wardwatch, capture, tmp_path):
    with saved(tmp_path, gzip.compress(capture.read_bytes()), "packed").open("rb") as packed:
        piped = wardwatch("scan", "-", "--fail-on", "medium", stdin=packed)
    named = wardwatch("scan", capture, "--fail-on", "high")
    assert (piped.returncode, named.returncode) == (1, 0)
    assert piped.stdout == named.stdout
    assert "0% one-way, 0% duplicated, 0% truncated" in named.stdout


@pytest.mark.parametrize(
    ("content", "status", "told"),
    [
        (b"just some notes\n", 2, "not a pcap or pcapng capture"),
        (b"", 2, "it is empty"),
        (pcap([]), 0, "no packets"),
        (pcap([(0, bytes(60))] * 2)[:-1], 0, "cut off after packet 1"),
        (pcap([(0, bytes(60))]) + b"\xff" * 16, 2, "damaged after packet 1"),
    ],
)
def test_bad_input_gets_one_line(content, status, told, wardwatch, tmp_path):
    result = wardwatch("scan", saved(tmp_path, content))
    (line,) = (line for line in result.stderr.splitlines() if not line.startswith("Compiling"))
    assert (result.returncode, told in line) == (status, True)


@pytest.mark.parametrize(
    ("text", "told"),
    [
        (
            '[[scanners]]\nname = "a"\naddresses = ["pump"]\nscope = "10.0.0.0/8"',
            "scanners.1.addresses.1: 'pump'",
        ),
        ("home_network = []", "home_network: no such setting"),
        ("home_networks = [10.0.0.0/8]", "not valid TOML"),
    ],
)
def test_bad_settings_name_their_fault(text, told, wardwatch, capture, tmp_path):
    result = wardwatch("scan", capture, "--settings", saved(tmp_path, text.encode(), "site.toml"))
    assert (result.returncode, told in result.stderr) == (2, True)


def test_a_failed_export_leaves_the_old_file(wardwatch, tmp_path):
    output = saved(tmp_path, b"old", "flows.csv")
    result = wardwatch("flows", saved(tmp_path, b"notes"), "-o", output)
    assert (result.returncode, output.read_bytes()) == (2, b"old")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["capture.pcap", "flows.csv"]


def test_a_model_trained_on_labelled_flows_raises_incidents(wardwatch, tmp_path):
    def day(seed, attacker):
        recording = Recording(seed)
        for number in range(300):
            size = recording.random.randrange(100, 900)
            recording.connect(number * 5, host(30 + number % 9), SERVER, 80).send(bytes(size)).answer(
                b"ok"
            ).close()
        for number in range(60):
            recording.connect(300 + number * 20, attacker, SERVER, 80).send(bytes(30_000 + number)).close()
        return recording.write(tmp_path / f"day{seed}.pcap")

    labels, flows, model = (
        saved(tmp_path, b"address,label\n10.0.0.66,exfiltration\n"),
        tmp_path / "f.csv",
        tmp_path / "m",
    )
    assert wardwatch("flows", day(1, ATTACKER), "--labels", labels, "-o", flows).returncode == 0
    assert pl.read_csv(flows)["label"].value_counts(sort=True).rows() == [
        ("normal", 300),
        ("exfiltration", 60),
    ]
    assert wardwatch("train", flows, "-o", model, "--method", "lightgbm").returncode == 0
    next_day = day(2, host(77))
    (incident,) = json.loads(wardwatch("scan", next_day, "--model", model, "--format", "json").stdout)[
        "incidents"
    ]
    assert (incident["kind"], incident["sources"], incident["evidence"]["flows"]) == (
        "exfiltration",
        ["10.0.0.77"],
        60,
    )

    outdated = load_model(model)
    outdated.card.flow_schema = 0
    outdated.save(model)
    refused = wardwatch("scan", next_day, "--model", model)
    assert (refused.returncode, "version 0 of the flow features" in refused.stderr) == (2, True)


def test_the_demo_says_that_it_is_simulated_and_finds_its_attacks(wardwatch):
    result = wardwatch("demo", "--format", "json")
    assert "simulated" in result.stderr
    document = json.loads(result.stdout)
    kinds = {incident["kind"] for incident in document["incidents"]}
    assert kinds == set(KINDS)
    roles = {device["addresses"][0]: device["role"] for device in document["devices"]}
    assert [roles[f"10.20.0.{number}"] for number in (12, 101, 121, 140, 199)] == [
        "pacs",
        "monitor",
        "pump",
        "modality",
        None,
    ]
