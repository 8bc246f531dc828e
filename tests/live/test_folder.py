"""Following a folder of captures."""

import gzip
import json
from threading import Event

import pytest

from tests.traffic import CLIENT, SERVER, pcap, pcapng
from wardwatch.live import folder as following
from wardwatch.live.folder import Folder
from wardwatch.simulate import frames

FRAME = frames.ip(CLIENT, SERVER, 17, frames.udp_datagram(40000, 123, bytes(48)), 1)


def capture(seconds, pack=pcap):
    if pack is pcapng:
        return pcapng([(0, (10**9 + second) * 10**6, FRAME) for second in seconds])
    return pcap([(second, FRAME) for second in seconds])


@pytest.fixture
def follow(tmp_path, monkeypatch):
    monkeypatch.setattr(following, "PAUSE_SECONDS", 0)
    feeds = []

    def start(earlier=None):
        positions = json.loads(json.dumps(earlier.positions())) if earlier else {}
        feeds.append(Folder(tmp_path, positions, Event()))
        return feeds[-1]

    yield start
    for feed in feeds:
        feed.last_arrivals()


def news(feed):
    return [time // 10**9 - 10**9 for batch in feed.arrivals() for time in batch.packets["time"].tolist()]


@pytest.mark.parametrize("pack", [pcap, pcapng])
@pytest.mark.parametrize("packed", [False, True])
def test_a_file_that_grows_by_any_steps_gives_each_packet_once(pack, packed, follow, tmp_path):
    content, feed, seen = capture(range(9), pack), follow(), []
    content = gzip.compress(content) if packed else content
    for start in range(0, len(content), 7):
        with (tmp_path / "growing").open("ab") as file:
            file.write(content[start : start + 7])
        seen += news(feed)
    assert seen == list(range(9))


def test_renaming_and_packing_repeat_nothing_and_lose_nothing(follow, tmp_path):
    feed = follow()
    (tmp_path / "now.pcap").write_bytes(capture([0, 1]))
    assert news(feed) == [0, 1]
    (tmp_path / "now.pcap").write_bytes(capture([0, 1, 2]))
    (tmp_path / "now.pcap").rename(tmp_path / "1.pcap")
    (tmp_path / "now.pcap").write_bytes(capture([4, 5]))
    assert news(feed) == [2, 4, 5]
    (tmp_path / "1.pcap.gz").write_bytes(gzip.compress(capture([0, 1, 2])))
    assert news(feed) == []
    (tmp_path / "1.pcap").unlink()
    (tmp_path / "now.pcap").unlink()
    (tmp_path / "2.pcap.gz").write_bytes(gzip.compress(capture([4, 5, 6])))
    assert news(feed) + news(feed) == [6]


def test_a_file_that_is_written_over_is_a_new_capture(follow, tmp_path):
    feed = follow()
    for seconds in ([0, 1, 2], [3, 4], [5, 6, 7, 8]):
        (tmp_path / "ring0").write_bytes(capture(seconds))
        assert news(feed) == seconds


def test_after_a_restart_only_new_packets_come(follow, tmp_path):
    (tmp_path / "1.pcap").write_bytes(capture([0, 1]))
    (tmp_path / "2.pcap").write_bytes(capture([2]))
    assert news(first := follow()) == [0, 1, 2]
    (tmp_path / "2.pcap").write_bytes(capture([2, 3]))
    (tmp_path / "0.pcap").write_bytes(capture([4]))
    assert news(follow(first)) == [3, 4]


def test_a_batch_that_was_not_handed_on_whole_comes_again(follow, tmp_path):
    (tmp_path / "1.pcap").write_bytes(capture([0, 1]))
    next((first := follow()).arrivals())
    assert news(follow(first)) == [0, 1]


def test_two_taps_that_start_alike_are_both_read_and_interleaved(follow, tmp_path):
    (tmp_path / "east.pcap").write_bytes(capture([0, 2, 4]))
    (tmp_path / "west.pcap").write_bytes(capture([0, 1, 3]))
    assert news(first := follow()) == [0, 0, 1, 2, 3, 4]
    assert news(follow(first)) == []


def test_a_bad_file_is_named_once_and_stops_nothing(follow, tmp_path):
    (tmp_path / "notes.txt").write_text("not a capture")
    (tmp_path / "usb.pcap").write_bytes(pcap([(0, FRAME)], link_type=189))
    (tmp_path / "damaged.pcap").write_bytes(capture([1]) + b"\xff" * 40)
    (tmp_path / "good.pcap").write_bytes(capture([2]))
    assert news(feed := follow()) + news(feed) == [1, 2]
    assert [warning.split("/")[-1] for warning in feed.reading.warnings] == [
        "usb.pcap: link type 189 (USB) is not supported",
        "damaged.pcap is damaged after packet 1",
    ]
