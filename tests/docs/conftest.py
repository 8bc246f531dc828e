import gzip
import json
import shutil
import socket

import pytest

import wardwatch
from tests.stored.contents import KEPT, NEXT_DAY
from tests.tables import traffic
from tests.traffic import ATTACKER, CLIENT, SERVER
from wardwatch.simulate import attacks
from wardwatch.simulate.recording import MIDNIGHT, Recording

STORED = KEPT / "store-0001-baseline-1"
ZEEK_FIELDS = "ts uid id.orig_h id.orig_p id.resp_h id.resp_p proto duration orig_bytes resp_bytes conn_state"
ZEEK_FIELDS += " history orig_pkts orig_ip_bytes resp_pkts resp_ip_bytes"


def zeek_log():
    rows = (
        f"{MIDNIGHT + 60 * n} C{n} {CLIENT.address} {50_000 + n} {SERVER.address} 443 tcp 1.5 90 800 SF ShADadFf 6 410 5 1070"
        for n in range(10)
    )
    return "#separator \\x09\n" + "\n".join(["#path conn", f"#fields {ZEEK_FIELDS}", *rows, ""]).replace(
        " ", "\t"
    )


def eve_log():
    start = "2026-01-05T09:00:00.000000+0000"
    counts = {"pkts_toserver": 6, "pkts_toclient": 5, "bytes_toserver": 494, "bytes_toclient": 1140}
    ends = {"src_ip": CLIENT.address, "src_port": 50_000, "dest_ip": SERVER.address, "dest_port": 443}
    flow = {"start": start, "end": start, **counts}
    return json.dumps({"timestamp": start, "event_type": "flow", **ends, "proto": "TCP", "flow": flow}) + "\n"


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    """The files that examples may name."""
    folder = tmp_path_factory.mktemp("samples")
    shutil.copytree(STORED / "site", folder / "ward")
    (folder / "today.pcap").write_bytes(gzip.decompress((STORED / NEXT_DAY).read_bytes()))
    ordinary = Recording()
    for minute in range(15):
        ordinary.connect(60 * minute, CLIENT, SERVER, 443).send(bytes(90 + minute)).answer(bytes(800)).close()
    for name in ("ordinary-days", "captures", "zeek-logs"):
        (folder / name).mkdir()
    for name in ("ordinary-days/day.pcap", "captures/day.pcap"):
        ordinary.write(folder / name)
    attacks.port_scan(ordinary, 300, ATTACKER, SERVER, range(1, 60))
    for name in ("capture.pcap", "day1.pcap", "day2.pcap"):
        ordinary.write(folder / name)
    for seed, name in enumerate(("labelled.csv", "today.csv", "KDDTrain+.txt", "KDDTest+.txt")):
        traffic(300, seed).write_csv(folder / name)
    texts = {
        "labels.csv": f"address,label\n{ATTACKER.address},scan\n",
        "assets.csv": f"address,name,criticality\n{SERVER.address},Archive,high\n",
        "conn.log": zeek_log(),
        "zeek-logs/conn.log": zeek_log(),
        "eve.json": eve_log(),
    }
    for name, text in texts.items():
        (folder / name).write_text(text)
    wardwatch.train(wardwatch.make_dataset(traffic(300)), wardwatch.Recipe("lightgbm")).save(
        folder / "ward.model"
    )
    return folder


@pytest.fixture
def among_samples(samples, tmp_path, monkeypatch):
    """An example runs in a copy of them, and reaches no host."""

    def refuse(*arguments):
        pytest.fail(f"an example tried to reach {arguments}; mark its block with <!-- needs: … -->")

    monkeypatch.setattr(socket, "getaddrinfo", lambda *arguments, **_: refuse(*arguments))
    for method in ("connect", "connect_ex", "sendto"):
        monkeypatch.setattr(socket.socket, method, refuse)
    monkeypatch.chdir(shutil.copytree(samples, tmp_path / "work"))
