"""Expected values are counted by hand."""

import numpy as np
import polars as pl
import pytest

from tests.traffic import CLIENT, ROUTER, SERVER, flows_of, forwarded, host, pcap, saved, tagged
from wardwatch.capture.packets import ACK, FIN, PSH, RST, SYN
from wardwatch.capture.timeline import Timeline
from wardwatch.flows.meter import Meter
from wardwatch.simulate import frames
from wardwatch.simulate.frames import EVERYONE, Host
from wardwatch.simulate.recording import Recording

YEAR = 365 * 86_400


def out(at, flags, seq=100, payload=b""):
    return at, frames.ip(
        CLIENT, SERVER, 6, frames.tcp_segment(40000, 80, seq, 0, flags, payload), int(at * 1000)
    )


def back(at, flags, seq=500, payload=b""):
    return at, frames.ip(
        SERVER, CLIENT, 6, frames.tcp_segment(80, 40000, seq, 0, flags, payload), int(at * 1000)
    )


EXCHANGE = [
    out(0, SYN),
    back(0.01, SYN | ACK),
    out(0.03, ACK, 101),
    out(2.03, PSH | ACK, 101, bytes(60)),
    back(2.51, ACK, 501),
]


@pytest.fixture
def meter(tmp_path):
    return lambda packets: flows_of(saved(tmp_path, pcap(packets)), tmp_path)[0]


def test_three_packets_out_and_two_back(meter):
    flow = meter(EXCHANGE).row(0, named=True)
    expected = {
        **{
            "src_addr": "10.0.0.10",
            "dst_addr": "10.0.0.20",
            "src_port": 40000,
            "dst_port": 80,
            "protocol": "tcp",
        },
        **{
            "src_mac": CLIENT.mac,
            "dst_mac": SERVER.mac,
            "mac_changed": False,
            "vlan": None,
            "icmp_type": None,
        },
        **{
            "src_packets": 3,
            "dst_packets": 2,
            "src_bytes": 222,
            "src_ip_bytes": 180,
            "src_payload_bytes": 60,
        },
        **{"syn_count": 2, "ack_count": 4, "psh_count": 1, "fin_count": 0, "state": "established"},
        **{"src_tcp_flags": SYN | ACK | PSH, "dst_tcp_flags": SYN | ACK, "src_window": 64240},
        **{"src_size_min": 40, "src_size_max": 100, "src_size_mean": 60, "src_size_std": 800**0.5},
        **{"src_gap_min": 0.03, "src_gap_max": 2, "src_gap_mean": 1.015, "src_jitter": 0.985},
        **{"src_active_gap_mean": 0.03, "dst_active_gap_mean": None, "dst_gap_mean": 2.5, "dst_jitter": 0},
        **{"duration": 2.51, "src_load": 222 * 8 / 2.51, "syn_ack_time": 0.01, "rtt": 0.03},
        **{"src_ttl_min": 64, "src_ttl_max": 64, "src_retransmissions": 0, "src_missing_bytes": 0},
    }
    assert {name: flow[name] for name in expected} == {
        name: pytest.approx(value, rel=1e-6) if isinstance(value, float) else value
        for name, value in expected.items()
    }


def test_a_year_later_the_features_are_the_same(meter):
    later = [(at + YEAR, frame) for at, frame in EXCHANGE]
    assert meter(later).drop("start", "end").equals(meter(EXCHANGE).drop("start", "end"))


def test_swapped_times_make_no_negative_gap(meter):
    flows = meter([out(1, ACK), out(0.5, ACK), out(2, ACK)])
    assert flows.select("src_gap_min", "src_gap_max", "duration").rows() == [(0, 1, 1.5)]


@pytest.mark.parametrize("jump", [20 * YEAR, -20 * YEAR])
def test_a_jump_of_years_ends_the_flow(jump, meter):
    flows = meter([*EXCHANGE, *((at + jump, frame) for at, frame in EXCHANGE)])
    assert flows["duration"].to_list() == pytest.approx([2.51, 2.51])


def test_the_same_ports_again_are_a_second_flow(meter):
    closing = [out(3, FIN | ACK, 161), back(3.1, ACK, 501), back(3.2, FIN | ACK, 501), out(3.3, ACK, 162)]
    flows = meter([*EXCHANGE, *closing, out(4, SYN), back(4.1, RST | ACK)])
    assert flows.select("state", "src_packets", "dst_packets").rows() == [("closed", 5, 4), ("refused", 1, 1)]


def test_a_capture_that_starts_at_the_syn_ack(meter):
    flows = meter(EXCHANGE[1:])
    assert flows.select("src_addr", "src_mac", "src_packets", "dst_packets").rows() == [
        ("10.0.0.10", CLIENT.mac, 2, 2)
    ]


def test_a_capture_that_starts_at_an_echo_reply(meter):
    recording = Recording()
    recording.ping(0, CLIENT, SERVER)
    recording.ping(1, CLIENT, SERVER)
    flows = meter(recording.frames[1:]).select(
        "src_addr", "src_mac", "src_packets", "dst_packets", "icmp_type"
    )
    assert flows.rows() == [("10.0.0.10", CLIENT.mac, 1, 2, 8)]


def test_a_broadcast_from_a_service_port_keeps_its_sender(meter):
    recording = Recording()
    recording.udp(0, SERVER, Host("10.0.0.255", EVERYONE.mac), 50000, b"x", src_port=123)
    assert meter(recording.frames).select("src_addr", "src_port").rows() == [("10.0.0.20", 123)]


@pytest.mark.parametrize("seq", [9000, 3_000_000_000])
def test_a_second_syn_ack_with_another_sequence_number(seq, meter):
    flows = meter([*EXCHANGE[:2], back(0.02, SYN | ACK, seq), out(0.03, ACK, 101)])
    assert flows.select("dst_bytes", "dst_payload_bytes", "dst_missing_bytes").rows() == [(108, 0, 0)]


def test_offloading_leaves_packets_that_count(meter):
    at, frame = out(0, ACK, payload=bytes(3000))
    offloaded = frame[:16] + bytes(2) + frame[18:24] + bytes(2) + frame[26:50] + bytes(2) + frame[52:]
    assert meter([(at, offloaded)]).select("src_ip_bytes", "src_payload_bytes").rows() == [(3040, 3000)]


def test_addresses_and_ports_do_not_run_together(meter):
    recording = Recording()
    recording.tcp(0, host(1), SERVER, 80, SYN, src_port=180)
    recording.tcp(0, host(11), SERVER, 80, SYN, src_port=80)
    assert meter(recording.frames).height == 2


def test_retransmitted_reordered_and_missing_segments(meter):
    sent = [101, 111, 111, 131, 121, 161]  # 111 twice, 121 late, and 141 to 160 never
    keep_alive = out(9, ACK, 170, b"x")
    flows = meter(
        [*EXCHANGE[:3], *(out(n + 1, ACK, seq, bytes(10)) for n, seq in enumerate(sent)), keep_alive]
    )
    assert flows.select("src_retransmissions", "src_missing_bytes").rows() == [(1, 20)]


@pytest.mark.parametrize(
    "copy", [lambda frame: frame, lambda frame: tagged(forwarded(frame, ROUTER, host(9)), 30)]
)
def test_copies_of_a_packet_count_once(copy, meter, tmp_path):
    doubled = [packet for at, frame in EXCHANGE for packet in ((at, frame), (at + 0.0002, copy(frame)))]
    flows, summary = flows_of(saved(tmp_path, pcap(doubled)), tmp_path)
    assert (summary.skipped, summary.shares["duplicated"]) == ({"duplicate": 5}, 0.5)
    assert flows.equals(meter(EXCHANGE))


def test_a_sender_that_repeats_one_packet_is_no_mirror(meter):
    frame = frames.ip(CLIENT, SERVER, 17, frames.udp_datagram(40000, 9, b"same"))
    assert meter([(number / 1000, frame) for number in range(1000)])["src_packets"].to_list() == [997]
    assert meter([(number / 10, frame) for number in range(10)])["src_packets"].to_list() == [10]


def test_a_vlan_tag_in_one_direction_makes_one_flow(meter):
    flows = meter(
        [(at, tagged(frame, 100) if frame[6:12] == SERVER.packed_mac else frame) for at, frame in EXCHANGE]
    )
    assert flows.select("vlan", "src_packets", "dst_packets").rows() == [(100, 3, 2)]


def test_a_changed_mac_and_ttl_show(meter):
    at, frame = out(3, ACK, 161)
    flows = meter([*EXCHANGE, (at, forwarded(frame, ROUTER, SERVER))])
    assert flows.select("mac_changed", "src_mac", "src_ttl_min").rows() == [(True, CLIENT.mac, 63)]


def test_fragments_join_their_first(meter):
    datagram = frames.udp_datagram(40000, 53, bytes(1992))
    pieces = [(0x2000, datagram[:1480]), (1480 // 8, datagram[1480:])]
    flows = meter([(0, frames.ip(CLIENT, SERVER, 17, piece, 7, fragment)) for fragment, piece in pieces])
    assert flows.select("dst_port", "src_packets", "src_payload_bytes").rows() == [(53, 2, 1992)]


def test_a_short_snap_length_changes_no_figure(tmp_path):
    recording = Recording()
    recording.connect(0, CLIENT, SERVER, 80).send(bytes(5000)).close()
    whole, _ = flows_of(recording.write(tmp_path / "whole.pcap"), tmp_path)
    cut, summary = flows_of(recording.write(tmp_path / "cut.pcap", snap_length=54), tmp_path)
    assert cut.equals(whole)
    assert summary.shares["truncated"] == pytest.approx(4 / 12, abs=1e-4)


def test_a_full_table_evicts_the_flood_and_keeps_the_connection(tmp_path):
    recording = Recording()
    connection = recording.connect(0, CLIENT, SERVER, 2575)
    for number in range(5000):
        recording.tcp(5 + number / 5000, host(number % 200, "10.0.1"), SERVER, 80, SYN)
    connection.send(b"still here", after=7)
    meter = Meter(activity=False, closed=True, capacity=64, batch_rows=100)
    batches = meter.run(Timeline(recording.write(tmp_path / "flood.pcap")))
    ports = np.concatenate([batch.closed.flows["dst_port"].copy() for batch in batches])
    assert ((ports == 80).sum(), (ports == 2575).sum()) == (5000, 1)
    assert meter.totals.evicted == 5001 - 64


def test_sampling_keeps_about_one_packet_in_so_many(tmp_path):
    path = saved(tmp_path, pcap([out(number / 100, ACK, number) for number in range(10_000)]))
    flows, summary = flows_of(path, tmp_path, sample=10)
    assert (
        flows["src_packets"].sum() == 10_000 - summary.skipped["sampled_out"] == pytest.approx(1000, abs=100)
    )


def test_no_packets_give_an_empty_table_with_every_column(meter):
    assert meter([]).is_empty()
    assert meter([]).schema == meter(EXCHANGE).schema
    assert meter(EXCHANGE).select(pl.col("flow_schema")).item() == 1
