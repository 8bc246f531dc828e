"""Memory and delay of `watch` over simulated weeks in which no outside peer, and no scanner, is seen twice.

The days go through standard input as fast as the sensor takes them; it learns the first. Once it has caught up with
a day, a port scan follows. The delay is from that scan's last packet until its incident is printed.

    python -m benchmarks.long_run [DAYS]
"""

import json
import subprocess
import sys
import tempfile
import time
from ipaddress import IPv4Address
from pathlib import Path

import numpy as np

from wardwatch.capture.packets import UDP
from wardwatch.simulate import attacks, frames
from wardwatch.simulate.frames import Host
from wardwatch.simulate.recording import MIDNIGHT, Recording

DAY, DEVICES, FLOWS_A_DAY, SCANS_A_DAY = 86_400, 200, 30_000, 24
ROUTER = "02:00:00:00:00:01"
TARGET = Host("10.0.0.2", "02:00:00:00:01:02")


def exchanges(day: int) -> np.ndarray:
    """pcap records of a request to a new peer and its answer, again and again, by one device after another."""
    peer = Host("11.0.0.0", ROUTER, 52)
    pair = [
        frames.ip(TARGET, peer, UDP, frames.udp_datagram(50_000, 443, bytes(40)), 1),
        frames.ip(peer, TARGET, UDP, frames.udp_datagram(443, 50_000, bytes(40)), 1),
    ]
    records = np.zeros((FLOWS_A_DAY, 2), [("header", "<u4", 4), ("frame", "u1", len(pair[0]))])
    number = np.arange(FLOWS_A_DAY)
    peers = (
        (int(IPv4Address(peer.address)) + day * FLOWS_A_DAY + number).astype(">u4").view("u1").reshape(-1, 4)
    )
    for side, (own_mac, own_address, peer_address) in enumerate(((11, 29, 30), (5, 33, 26))):
        header, frame = records["header"][:, side], records["frame"][:, side]
        seconds, microseconds = np.divmod(number * (DAY - 200) * 10**6 // FLOWS_A_DAY + side * 900, 10**6)
        header[:, 0], header[:, 1], header[:, 2:] = MIDNIGHT + day * DAY + seconds, microseconds, len(pair[0])
        frame[:] = np.frombuffer(pair[side], np.uint8)
        frame[:, own_mac] = frame[:, own_address] = 2 + number % DEVICES
        frame[:, peer_address : peer_address + 4] = peers
    return records


def scan(number: int, at: int) -> tuple[str, bytes]:
    recording, scanner = Recording(), Host(str(IPv4Address("12.0.0.1") + number), ROUTER, 52)
    attacks.port_scan(recording, at, scanner, TARGET, range(1, 31))
    recording.ping(at + 3, TARGET, Host("10.0.0.1", ROUTER))
    return scanner.address, b"".join([*recording.records()][1:])


def megabytes(process_id: int) -> int:
    return int(Path(f"/proc/{process_id}/statm").read_text().split()[1]) * 4096 // 10**6


def main(days: int) -> None:
    with tempfile.TemporaryDirectory() as site:
        options = ["--site", site, "--learn-days", "0.99", "--format", "json", "--metrics-port", "0"]
        sensor = subprocess.Popen(
            [sys.executable, "-m", "wardwatch", "watch", "-", *options],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )

        def seconds_to_report(number: int, at: int) -> float:
            scanner, records = scan(number, at)
            sensor.stdin.write(records)
            sensor.stdin.flush()
            sent = time.monotonic()
            next(line for line in sensor.stdout if scanner in json.loads(line)["sources"])
            return time.monotonic() - sent

        sensor.stdin.write(next(Recording().records()))
        print("day  memory MB  delay s  seconds for the day")
        for day in range(days):
            started, first = time.monotonic(), day * (SCANS_A_DAY + 2)
            for hour, part in enumerate(np.array_split(exchanges(day), SCANS_A_DAY)):
                sensor.stdin.write(part.tobytes())
                sensor.stdin.write(scan(first + hour, int(part["header"][-1, 1, 0]) - MIDNIGHT - 3)[1])
            seconds_to_report(first + SCANS_A_DAY, (day + 1) * DAY - 190)
            took = time.monotonic() - started
            delay = seconds_to_report(first + SCANS_A_DAY + 1, (day + 1) * DAY - 10)
            print(f"{day + 1:3}  {megabytes(sensor.pid):9}  {delay:7.2f}  {took:7.1f}", flush=True)
        sensor.communicate()


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 30)
