import gzip
import json
import os
from io import BufferedReader
from threading import Event

import pytest

from tests.logs.rows import attempt, conn, json_lines, port_scan, tsv, tsv_lines
from wardwatch.growing import Growing
from wardwatch.logs import following
from wardwatch.pipeline import Scanner
from wardwatch.settings import Settings


class Follower:
    def __init__(self, logs, positions=None):
        self.stop = Event()
        self.source = following.FollowedLogs(logs, self.stop, json.loads(json.dumps(positions)))
        self.traffic, self.seen = self.source.traffic(flows=True, batch_rows=1000), []

    def new_ports(self, polls=25):
        """Of the flows that have come since the last call."""
        taken = [next(self.traffic) for _ in range(polls)]
        self.seen += taken
        self.positions = taken[-1].positions
        return sorted(int(port) for traffic in taken for port in traffic.metered.closed.flows["dst_port"])


@pytest.fixture(autouse=True)
def _no_waiting(monkeypatch):
    monkeypatch.setattr(following, "POLL_SECONDS", 0)


def rows(*ports):
    return [conn(port, port=port) for port in ports]


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def test_a_log_that_grows_rotates_and_is_packed_gives_each_row_once(tmp_path):
    log, follower = tmp_path / "conn.log", Follower(tmp_path)
    assert follower.new_ports() == []
    append(log, tsv(rows(1))[:60])
    assert follower.new_ports() == []
    append(log, tsv(rows(1, 2, 3))[60:-20])
    assert follower.new_ports() == [1, 2]
    append(log, tsv(rows(3))[-20:] + tsv_lines(rows(4)))
    rotated = log.rename(tmp_path / "conn.12.log")
    append(log, tsv(rows(5)))
    assert follower.new_ports() == [3, 4, 5]
    packed = gzip.compress(rotated.read_bytes() + tsv_lines(rows(6)).encode())
    (tmp_path / "conn.12.log.gz").write_bytes(packed[:-30])
    rotated.unlink()
    earlier = follower.new_ports()
    (tmp_path / "conn.12.log.gz").write_bytes(packed)
    assert earlier + follower.new_ports() == [6]
    append(log, tsv_lines(rows(7)))
    assert Follower(tmp_path, follower.positions).new_ports() == [7]
    assert follower.source.summary().warnings == []


def test_one_file_is_followed_through_logrotate(tmp_path):
    log = tmp_path / "conn.json"
    append(tmp_path / "conn.json.1", json_lines(rows(9)))
    append(log, json_lines(rows(1)))
    follower = Follower(log)
    assert follower.new_ports() == [1]
    append(log, json_lines(rows(2)))
    assert follower.new_ports() == [2]
    (tmp_path / "conn.json.1").write_text(json_lines(rows(1, 2, 3)))
    log.write_text(json_lines(rows(4)))
    assert follower.new_ports() == [3, 4]


def test_positions_never_run_ahead_of_the_rows_and_late_rows_keep_their_pace(tmp_path):
    log, follower = tmp_path / "conn.log", Follower(tmp_path)
    append(log, tsv([conn(600)]))
    follower.new_ports()
    before, follower.seen = follower.positions, []
    append(log, tsv_lines(attempt(n / 2, f"10.0.1.{n % 200}") for n in range(1000)))
    assert len(follower.new_ports()) == 1000
    handed_on = 0
    for traffic in follower.seen:
        handed_on += traffic.activity.height
        assert traffic.positions == before or handed_on == 1000
    assert follower.positions != before
    assert max(traffic.activity.height for traffic in follower.seen) < 100


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_pipe_is_followed_to_its_end(pack):
    reading, writing = os.pipe()
    os.write(writing, pack(tsv(port_scan()).encode().rstrip()))
    os.close(writing)
    scanner = Scanner(Settings(), flows=False, detailed=False)
    for _ in scanner.read(following.FollowedLogs(BufferedReader(Growing(reading)), Event())):
        pass
    os.close(reading)
    assert [incident.evidence["ports"] for incident in scanner.result({}).incidents] == [30]
