import gzip
import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import httpx2
import pytest

from tests.console.clients import events, logged_in, stored
from tests.traffic import ATTACKER, SERVER
from wardwatch.console import upload_stream, uploads
from wardwatch.console.app import create_app
from wardwatch.console.server import running
from wardwatch.incidents.json_report import json_report
from wardwatch.pipeline import scan
from wardwatch.settings import Settings
from wardwatch.simulate import attacks
from wardwatch.simulate.recording import Recording
from wardwatch.site.accounts import Accounts
from wardwatch.site.folder import Site
from wardwatch.site.review import Review

LIMIT = 64 << 20
UPLOADS, ID = "/api/uploads", "an-upload"


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path / "site", Settings(console={"upload_megabytes": LIMIT >> 20}))


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    recording = Recording()
    attacks.port_scan(recording, 0, ATTACKER, SERVER)
    return recording.write(tmp_path_factory.mktemp("upload") / "scan.pcap")


@pytest.fixture
def program(site):
    """A client of a real server, for what needs a body that comes bit by bit."""
    accounts = Accounts(site)
    accounts.add("program", "analyst", None)
    headers = {"Authorization": f"Bearer {accounts.new_token('program')[0]}"}
    with (
        running(site, port=0) as url,
        httpx2.Client(base_url=url, headers=headers, timeout=120, trust_env=False) as client,
    ):
        yield client


def status_when(client, upload_id, **wanted):
    for _ in range(6000):
        status = client.get(f"{UPLOADS}/{upload_id}").json()
        if wanted.items() <= status.items():
            return status
        time.sleep(0.02)
    raise AssertionError(status)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_an_upload_gives_what_a_scan_gives_and_leaves_the_site_alone(site, analyst, capture, pack):
    before, expected = stored(site, but=["audit"]), scan(capture, peers=True)
    status = analyst.post(UPLOADS, content=pack(capture.read_bytes())).json()
    assert (status["state"], status["packets"]) == ("done", expected.summary.packets)
    result = analyst.get(f"{UPLOADS}/{status['id']}/result").json()
    assert result == json.loads(json_report(expected.summary, expected.devices, expected.incidents))
    assert [one["kind"] for one in result["incidents"]] == ["scan"]
    assert stored(site, but=["audit"]) == before


def test_an_upload_changes_the_site_if_asked(site, analyst, capture):
    analyst.post(
        UPLOADS, params={"keep": True, "id": ID, "name": "a patient.pcap"}, content=capture.read_bytes()
    )
    assert [one.incident.kind for one in Review(site).incidents()] == ["scan"]
    last = events(site)[-1]
    assert (last.actor, last.action, last.subject, last.detail) == (
        "analyst",
        "upload capture",
        ID,
        "into the site",
    )
    assert "a patient" not in str(stored(site))


def test_an_upload_opens_no_file_for_writing(analyst, capture):
    whole = capture.read_bytes()
    large, written, watching = whole + whole[24:] * ((3 << 20) // len(whole)), [], Event()

    def note(event, arguments):
        if event == "open" and watching.is_set() and arguments[2] & 3:  # O_WRONLY or O_RDWR
            written.append(arguments[0])

    analyst.post(UPLOADS, content=large)  # a first scan may compile kernels, and cache them
    sys.addaudithook(note)
    watching.set()
    answer = analyst.post(UPLOADS, content=large)
    watching.clear()
    assert (answer.status_code, written) == (200, [])


def test_a_result_is_its_owner_s_and_is_held_briefly(app, analyst, capture, monkeypatch):
    analyst.post(UPLOADS, params={"id": ID}, content=capture.read_bytes())
    assert logged_in(app, "viewer").get(f"{UPLOADS}/{ID}/result").status_code == 404
    assert analyst.post(UPLOADS, params={"id": ID}).status_code == 409
    assert analyst.get(f"{UPLOADS}/{ID}/result").status_code == 200
    monkeypatch.setattr(uploads, "HELD_SECONDS", 0)
    assert analyst.get(f"{UPLOADS}/{ID}/result").status_code == 404


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "it is empty"),
        (b"name,address\n", "not a pcap"),
        (b"\x1f\x8b\x08", "damaged or cut off"),
        (gzip.compress(gzip.compress(bytes(100), mtime=0), mtime=0), "gzipped twice"),
    ],
)
def test_a_bad_file_gets_its_cause(analyst, content, cause):
    answer = analyst.post(UPLOADS, params={"id": ID}, content=content)
    assert answer.status_code == 400 and cause in answer.json()["detail"]
    assert analyst.get(f"{UPLOADS}/{ID}").json()["state"] == "failed"


def test_a_stated_length_over_the_limit_is_refused_unread(analyst):
    answer = analyst.post(
        UPLOADS, params={"id": ID}, content=b"x", headers={"Content-Length": str(LIMIT + 1)}
    )
    assert answer.status_code == 413
    assert analyst.get(f"{UPLOADS}/{ID}").json()["bytes_read"] == 0


@pytest.mark.parametrize("pack", [bytes, lambda data: gzip.compress(data, 1)])
def test_the_limit_holds_with_no_stated_length_and_after_unpacking(tmp_path, capture, pack):
    site, whole = Site(tmp_path / "small", Settings(console={"upload_megabytes": 1})), capture.read_bytes()
    content = iter([pack(whole + whole[24:] * ((2 << 20) // len(whole)))])
    answer = logged_in(create_app(site)).post(UPLOADS, params={"keep": True}, content=content)
    assert answer.status_code == 413 and "at most 1 MB" in answer.json()["detail"]
    assert site.devices() == []


def test_a_gzip_bomb_is_refused_at_its_start(site, program, capture):
    whole = capture.read_bytes()
    size = (1500).to_bytes(4, "little")
    packets = (whole[24:32] + size + size + bytes(1500)) * 2800
    bomb = gzip.compress(whole[:24]) + gzip.compress(packets) * 500  # 2 GB
    answer = program.post(UPLOADS, params={"id": ID, "keep": True}, content=bomb)
    assert answer.status_code == 413
    assert program.get(f"{UPLOADS}/{ID}").json()["packets"] * 1516 <= LIMIT
    assert site.devices() == []


def test_progress_shows_while_only_two_are_let_in(program, capture):
    whole, go_on = capture.read_bytes(), Event()

    def slowly():
        yield whole[:1000]
        go_on.wait(120)
        yield whole[1000:]

    with ThreadPoolExecutor() as threads:
        ids = ("first-one", "second-one")
        sent = [threads.submit(program.post, UPLOADS, params={"id": one}, content=slowly()) for one in ids]
        try:
            for one in ids:
                status_when(program, one, state="scanning", bytes_read=1000)
            assert program.post(UPLOADS, content=whole).status_code == 429
        finally:
            go_on.set()
    assert [one.result().json()["bytes_read"] for one in sent] == [len(whole)] * 2
    assert program.post(UPLOADS, content=whole).status_code == 200


@pytest.mark.parametrize("trouble", ["broken off", "stalled"])
def test_an_unfinished_upload_keeps_nothing(site, program, capture, monkeypatch, trouble):
    def unfinished():
        yield capture.read_bytes()
        if trouble == "stalled":
            status_when(program, ID, state="failed")
        else:
            status_when(program, ID, bytes_read=capture.stat().st_size)
        raise ConnectionAbortedError

    monkeypatch.setattr(upload_stream, "STALL_SECONDS", 0.2 if trouble == "stalled" else 60)
    with pytest.raises((ConnectionAbortedError, httpx2.TransportError)):
        program.post(UPLOADS, params={"id": ID, "keep": True}, content=unfinished())
    assert trouble in status_when(program, ID, state="failed")["error"]
    assert site.devices() == []
