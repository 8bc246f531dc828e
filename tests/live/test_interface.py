"""Live capture of benign traffic between two namespaces, beside tcpdump."""

import os
import shutil
import signal
import sys
import time
from subprocess import PIPE

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.live.namespaces import FAR, LINK, NEAR, can_make_namespaces, join, two_hosts
from tests.traffic import flows_of

METER = """
import signal, sys, threading, polars as pl
from wardwatch.flows.schema import flow_frame
from wardwatch.flows.source import Packets
from wardwatch.live.interface import Interface
stop = threading.Event()
signal.signal(signal.SIGTERM, lambda *_: stop.set())
feed = Interface(sys.argv[1], 16, stop)
print("listening", flush=True)
runs = Packets(feed, feed.reading).traffic(flows=True, batch_rows=1000)
pl.concat([flow_frame(run.metered.closed) for run in runs]).write_parquet(sys.argv[2])
print(feed.drops)
"""
SERVER = """
import socket, sys
listener, held = socket.create_server((sys.argv[1], 2575)), []
print("listening", flush=True)
while True:
    held.append(connection := listener.accept()[0])
    connection.sendall(connection.recv(100) * 20_000)
"""
CLIENT = """
import socket, sys
for number in range(5):
    connection = socket.create_connection((sys.argv[1], 2575), timeout=20)
    connection.sendall(b"reading")
    connection.makefile("rb").read(7 * 20_000)
    socket.socket(socket.AF_INET, socket.SOCK_DGRAM).sendto(b"x" * 4000, (sys.argv[1], 5000))
"""
TAGGED = f"""
import socket
from tests.traffic import CLIENT, SERVER, tagged
from wardwatch.simulate import frames
link = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
link.bind(("{LINK}", 0))
link.send(tagged(frames.ip(CLIENT, SERVER, 17, frames.udp_datagram(40000, 123, bytes(48)), 1), 0x6000 | 77))
"""


@pytest.fixture
def hosts():
    if not (can_make_namespaces() and shutil.which("tcpdump")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs root, iproute2 and tcpdump")
    with two_hosts() as both:
        yield both


@pytest.fixture
def started():
    """Starts a program, and waits until it says that it is listening."""
    processes = []

    def start(host, *command):
        processes.append(process := host.start(*command, stdout=PIPE, stderr=PIPE))
        said = process.stderr if command[0] == "tcpdump" else process.stdout
        assert any("listening" in line for line in iter(said.readline, "")), process.stderr.read()
        return process

    yield start
    for process in processes:
        process.kill()
        process.communicate()


def stopped(process):
    process.send_signal(signal.SIGTERM)
    output, errors = process.communicate(timeout=300)
    assert process.returncode == 0, errors
    return output


@pytest.mark.parametrize("link", [LINK, "lo"])
def test_live_flows_are_those_of_a_recording_made_beside_them(link, hosts, started, tmp_path):
    near, far = hosts
    client, address = (far, NEAR) if link == LINK else (near, "127.0.0.1")
    started(near, sys.executable, "-c", SERVER, address)
    options = "-Z root -U -B 65536 --time-stamp-precision nano -w"
    recorder = started(near, "tcpdump", "-i", link, *options.split(), tmp_path / "beside.pcap")
    # Without root's other rights, as the systemd unit runs it.
    only_net_raw = "setpriv", "--bounding-set", "-all,+net_raw"
    meter = started(near, *only_net_raw, sys.executable, "-c", METER, link, tmp_path / "live.parquet")
    client.run(sys.executable, "-c", CLIENT, address)
    far.run(sys.executable, "-c", TAGGED)
    time.sleep(1.5)  # tcpdump takes its packets once a second
    stopped(recorder)
    assert stopped(meter) == "0\n"

    recorded = flows_of(tmp_path / "beside.pcap", tmp_path)[0]
    live = pl.read_parquet(tmp_path / "live.parquet").sort("start", "src_addr", "src_port")
    assert live.filter(dst_port=2575)["dst_payload_bytes"].to_list() == [140_000] * 5
    assert live["vlan"].drop_nulls().to_list() == [77] * (link == LINK)
    # For packets that leave, the kernel reads its clock once for each listener.
    times = pl.selectors.matches("^start|^end|duration|gap|jitter|rtt|time|rate|_load")
    assert_frame_equal(live.drop(times), recorded.drop(times), check_exact=True)
    assert (live["start"] - recorded["start"]).abs().max().total_seconds() < 0.5


def test_an_adapter_that_is_plugged_in_again_is_taken_up(hosts, started, tmp_path):
    near, far = hosts
    meter = started(near, sys.executable, "-c", METER, LINK, tmp_path / "live.parquet")
    near.ip(f"link delete {LINK}")
    join(near, far)
    send = "import socket, time\nfor _ in range(10): time.sleep(0.2); socket.socket(2, 2).sendto(b'x', ('%s', 9))"
    far.run(sys.executable, "-c", send % NEAR)
    stopped(meter)
    assert FAR in pl.read_parquet(tmp_path / "live.parquet").filter(dst_port=9)["src_addr"]
