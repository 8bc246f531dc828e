"""Every format sample, compared with capinfos and tshark."""

from collections import Counter

import pytest

from tests.conftest import SHARED_DATA
from tests.oracles import run
from tests.traffic import flows_of

SAMPLES = sorted(
    str(path.relative_to(SHARED_DATA)) for path in SHARED_DATA.glob("captures/formats/**/*.pcap*")
)
FIELDS = ["frame.protocols", "frame.len", "ip.src", "ip.dst", "ipv6.src", "ipv6.dst"]
FIELDS += ["tcp.srcport", "tcp.dstport", "udp.srcport", "udp.dstport"]


def tshark_totals(path):
    """Packets and bytes by protocol and direction, for the innermost TCP, UDP or ICMP of each frame."""
    options = ["-oip.defragment:FALSE", "-oipv6.defragment:FALSE", "-otcp.desegment_tcp_streams:FALSE"]
    packets, sizes = Counter(), Counter()
    for line in run(
        "tshark", "-nr", path, *options, "-Tfields", *(f"-e{field}" for field in FIELDS)
    ).splitlines():
        row = {field: text.split(",") for field, text in zip(FIELDS, line.split("\t"), strict=True)}
        layers = row["frame.protocols"][0].split(":")
        # What follows ICMP is the packet that it quotes.
        layers = layers[: next((n + 1 for n, name in enumerate(layers) if name.startswith("icmp")), None)]
        carried = [name for name in layers if name in ("ip", "ipv6", "arp", "tcp", "udp", "icmp", "icmpv6")]
        if not carried or carried[-1] in ("ip", "ipv6", "arp"):
            continue
        network, protocol = carried[-2:]
        ends = [row[f"{network}.{end}"][carried.count(network) - 1] for end in ("src", "dst")]
        ports = [row.get(f"{protocol}.{end}port", [None])[-1] for end in ("src", "dst")]
        key = protocol, *ends, *(port and int(port) for port in ports)
        packets[key] += 1
        sizes[key] += int(row["frame.len"][0])
    return packets, sizes


def our_totals(flows):
    packets, sizes = Counter(), Counter()
    for flow in flows.iter_rows(named=True):
        if flow["src_port"] is None and flow["icmp_type"] is None:
            continue
        for sender, receiver in (("src", "dst"), ("dst", "src")):
            key = (
                flow["protocol"],
                *(flow[f"{end}_{part}"] for part in ("addr", "port") for end in (sender, receiver)),
            )
            packets[key] += flow[f"{sender}_packets"]
            sizes[key] += flow[f"{sender}_bytes"]
    return +packets, +sizes


def test_the_samples_are_there(shared_data):
    assert len(SAMPLES) > 100


@pytest.mark.parametrize("sample", SAMPLES)
def test_packets_and_bytes_agree(sample, tmp_path):
    path = SHARED_DATA / sample
    flows, summary = flows_of(path, tmp_path)
    assert summary.packets == int(run("capinfos", "-TrMc", path).split("\t")[1])
    assert (
        flows["src_packets"].sum() + flows["dst_packets"].sum() + sum(summary.skipped.values())
        == summary.packets
    )
    (packets, sizes), (our_packets, our_sizes) = tshark_totals(path), our_totals(flows)
    # The two documented differences: we count copies once, and later fragments with their first.
    copies = summary.skipped.get("duplicate", 0) + summary.skipped.get("relayed_copy", 0)
    later_fragments = {"zeek_ipv6-fragmented-dns.pcap": 2}.get(path.name, 0)
    assert our_packets.keys() == packets.keys()
    assert (packets - our_packets).total() <= copies
    assert (our_packets - packets).total() == later_fragments
    assert all(our_sizes[key] == sizes[key] for key in packets if our_packets[key] == packets[key])
