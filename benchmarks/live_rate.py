"""How many packets a second `watch` holds on one core. Needs root, ethtool and two cores.

Benign TCP streams run between two new network namespaces with no route out, for a fixed time. The sensor has one
core, and the two hosts, with the kernel's work of filling the ring, have the other.

    python -m benchmarks.live_rate [PACKETS_A_SECOND...]
"""

import os
import signal
import sys
import tempfile
import time
from pathlib import Path
from subprocess import DEVNULL, PIPE

from tests.live.namespaces import LINK, NEAR, two_hosts
from wardwatch.site.folder import Site
from wardwatch.store.sensors import load_sensors

SECONDS, CONNECTIONS, SEGMENT_BYTES = 15, 200, 200
RECEIVER = f"""
import selectors, socket
listener, ready = socket.create_server(("{NEAR}", 5000), backlog={CONNECTIONS}), selectors.DefaultSelector()
print(flush=True)
for _ in range({CONNECTIONS}):
    ready.register(listener.accept()[0], selectors.EVENT_READ)
while all(key.fileobj.recv(1 << 20) for key, _ in ready.select()):
    pass
"""
SENDER = f"""
import itertools, os, socket, sys, time
connections, block = [socket.socket() for _ in range({CONNECTIONS})], os.urandom(100 * {SEGMENT_BYTES})
for connection in connections:
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, {SEGMENT_BYTES} + 12)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, b"reno")  # BBR would pace it
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    connection.connect(("{NEAR}", 5000))
def sent():
    counts = next(line for line in open("/proc/net/dev") if "{LINK}" in line).split()
    return int(counts[2]) + int(counts[10])
turns, start = itertools.cycle(connections), time.monotonic()
while (passed := time.monotonic() - start) < {SECONDS}:
    if sent() > passed * float(sys.argv[1]):
        time.sleep(0.001)
    for connection in itertools.islice(turns, 5):
        connection.sendall(block)
print(sent())
"""


def core_seconds(process_id: int) -> float:
    fields = Path(f"/proc/{process_id}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def measure(rate: float) -> str:
    sensor_core, hosts_core = (
        ("taskset", "-c", core, sys.executable) for core in sorted(os.sched_getaffinity(0))[:2]
    )
    with two_hosts() as (near, far), tempfile.TemporaryDirectory() as site:
        far.run("ethtool", "-K", LINK, "tso", "off")  # so that the sensor sees each segment, as on a wire
        sensor = near.start(
            *sensor_core, "-m", "wardwatch", "watch", LINK, "--site", site, stdout=DEVNULL, stderr=PIPE
        )
        try:
            next(line for line in sensor.stderr if line.startswith("Watching"))
            receiver = near.start(*hosts_core, "-c", RECEIVER, stdout=PIPE)
            receiver.stdout.readline()
            before = core_seconds(sensor.pid)
            sent = int(far.start(*hosts_core, "-c", SENDER, rate, stdout=PIPE).communicate()[0])
            receiver.kill()
            time.sleep(1)
            share = (core_seconds(sensor.pid) - before) / SECONDS
        finally:
            sensor.send_signal(signal.SIGTERM)
            sensor.communicate()
        opened = Site(site)
        with opened.reading() as connection:
            (health,) = load_sensors(connection, opened.network)
    return (
        f"{sent / SECONDS:,.0f} packets a second: {sent:,} sent, {health.packets:,} read, "
        f"{health.drops:,} dropped, {share:.0%} of the sensor's core"
    )


if __name__ == "__main__":
    for wanted in sys.argv[1:] or ("320000", "inf"):
        print(measure(float(wanted)), flush=True)
