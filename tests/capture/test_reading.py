import gzip
import struct
from datetime import UTC, datetime

import numpy as np
import pytest

from tests.traffic import CLIENT, SERVER, flows_of, pcap, pcapng, saved, tagged
from wardwatch.capture.timeline import Timeline
from wardwatch.errors import InputError
from wardwatch.simulate import frames
from wardwatch.simulate.recording import Recording

DATAGRAM = frames.ip(CLIENT, SERVER, 17, frames.udp_datagram(40000, 9, b"hi"))
FLOW_COLUMNS = ["community_id", "src_packets", "dst_packets", "src_ip_bytes", "src_payload_bytes", "state"]


def conversation():
    recording = Recording()
    recording.connect(0, CLIENT, SERVER, 80).send(b"ask", after=1).answer(bytes(4000), after=1).close()
    return recording.frames


def times_of(inputs, **options):
    return np.concatenate([batch.packets["time"] for batch in Timeline(inputs, **options)]).tolist()


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("nanoseconds", [False, True])
def test_pcap_in_either_byte_order_and_resolution(order, nanoseconds, tmp_path):
    path = saved(tmp_path, pcap([(1.25, DATAGRAM)], order=order, nanoseconds=nanoseconds))
    assert times_of(path) == [1_000_000_001_250_000_000]


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(
    ("resolution", "units"), [(3, 2500), (9, 2_500_000_000), (12, 2_500_000_000_000), (0x80 | 10, 2560)]
)
def test_pcapng_time_resolution_and_offset(order, resolution, units, tmp_path):
    options = struct.pack(f"{order}HHB3xHHq", 9, 1, resolution, 14, 8, 100)
    path = saved(tmp_path, pcapng([(0, units, DATAGRAM)], order=order, options=options))
    assert times_of(path) == [102_500_000_000]


@pytest.mark.parametrize(
    ("link_type", "wrap"),
    [
        (101, lambda frame: frame[14:]),
        (0, lambda frame: b"\2\0\0\0" + frame[14:]),
        (108, lambda frame: b"\0\0\0\2" + frame[14:]),
        (113, lambda frame: struct.pack(">HHH8s", 0, 1, 6, frame[6:12]) + frame[12:]),
        (276, lambda frame: frame[12:14] + struct.pack(">2xIHBB8s", 1, 1, 0, 6, frame[6:12]) + frame[14:]),
        (1, lambda frame: frame.ljust(60, b"\0")),
        (1, lambda frame: tagged(frame, 7, 8)),
    ],
)
def test_one_flow_is_the_same_on_every_link(link_type, wrap, tmp_path):
    plain, _ = flows_of(saved(tmp_path, pcap(conversation())), tmp_path)
    wrapped, _ = flows_of(
        saved(tmp_path, pcap([(at, wrap(f)) for at, f in conversation()], link_type)), tmp_path
    )
    assert wrapped[FLOW_COLUMNS].equals(plain[FLOW_COLUMNS])
    assert wrapped.select("src_payload_bytes", "dst_payload_bytes").rows() == [(3, 4000)]


def test_joined_pcapng_files_with_mixed_link_types_are_read_whole(tmp_path):
    first = pcapng([(0, 10**6, DATAGRAM), (1, 2 * 10**6, DATAGRAM[14:])], link_types=(1, 101))
    second = pcapng([(0, 3 * 10**6, DATAGRAM[14:])], link_types=(101,), order=">")
    flows, summary = flows_of(saved(tmp_path, first + second), tmp_path)
    assert (summary.packets, flows["src_packets"].to_list()) == (3, [3])


@pytest.mark.parametrize("content", [pcap([(0, b"x")], 187), pcapng([(0, 1, b"x")], link_types=(187,))])
def test_an_unknown_link_type_is_named(content, tmp_path):
    with pytest.raises(InputError, match=r"capture.pcap: link type 187 \(Bluetooth HCI\)"):
        times_of(saved(tmp_path, content))


def test_an_unknown_interface_beside_a_known_one_is_counted(tmp_path):
    content = pcapng([(0, 1, b"x"), (1, 2, DATAGRAM)], link_types=(189, 1))
    flows, summary = flows_of(saved(tmp_path, content), tmp_path)
    assert (flows.height, summary.skipped) == (1, {"unknown_link_type": 1})
    assert "189" in summary.warnings[0]


@pytest.mark.parametrize("chunk_bytes", [1, 61, 1000])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_chunks_may_end_anywhere(chunk_bytes, pack, tmp_path):
    packets = [(0, 10**15 + number, frame) for number, (_, frame) in enumerate(conversation())]
    path = saved(tmp_path, pack(pcapng(packets)))
    assert times_of(path, chunk_bytes=chunk_bytes) == [time * 1000 for _, time, _ in packets]


@pytest.mark.parametrize("chunk_bytes", [200, 1 << 20])
def test_two_taps_of_one_link_are_interleaved(chunk_bytes, tmp_path):
    folder = tmp_path / "taps"
    folder.mkdir()
    for name, sender in (("z", CLIENT), ("a", SERVER)):
        saved(
            folder, pcap([packet for packet in conversation() if packet[1][6:12] == sender.packed_mac]), name
        )
    saved(folder, b"notes", "README.txt")
    whole = saved(tmp_path, pcap(conversation()))
    assert times_of(folder, chunk_bytes=chunk_bytes) == times_of(whole)
    flows, summary = flows_of(folder, tmp_path)
    assert flows.equals(flows_of(whole, tmp_path)[0])
    assert "README.txt" in summary.warnings[0]


def test_rotated_files_are_read_by_time_and_once(tmp_path):
    late, early = (
        saved(tmp_path, pcap(conversation()[5:]), "1"),
        saved(tmp_path, pcap(conversation()[:5]), "2"),
    )
    flows, summary = flows_of([late, early, late], tmp_path)
    assert (flows["state"].to_list(), summary.packets) == (["closed"], len(conversation()))
    assert flows["start"][0] == datetime.fromtimestamp(10**9, UTC)


@pytest.mark.parametrize("pack", [lambda whole: whole[:-10], lambda whole: gzip.compress(whole, 0)[:-30]])
def test_a_cut_off_capture_gives_its_whole_packets(pack, tmp_path):
    _, summary = flows_of(saved(tmp_path, pack(pcap(conversation()))), tmp_path)
    assert summary.packets == len(conversation()) - 1
    assert "cut off" in summary.warnings[0]
    assert not summary.damage


def test_gzip_files_joined_with_cat_are_read_whole(tmp_path):
    whole = pcap(conversation())
    assert len(times_of(saved(tmp_path, gzip.compress(whole[:99]) + gzip.compress(whole[99:])))) == len(
        conversation()
    )


def test_damage_keeps_what_came_before_it(tmp_path):
    _, summary = flows_of(saved(tmp_path, pcap(conversation()[:3]) + b"\xff" * 100), tmp_path)
    assert summary.packets == 3
    assert "damaged after packet 3" in summary.damage[0]


def test_a_section_of_another_major_version_is_not_read(tmp_path):
    section = pcapng([(0, 0, frame) for _, frame in conversation()[:3]])
    _, summary = flows_of(saved(tmp_path, section + section[:12] + b"\2" + section[13:]), tmp_path)
    assert (summary.packets, len(summary.damage)) == (3, 1)


def test_endless_nesting_is_counted(tmp_path):
    _, summary = flows_of(saved(tmp_path, pcap([(0, tagged(DATAGRAM, *[1] * 100))])), tmp_path)
    assert summary.skipped == {"nested_too_deep": 1}
