"""Whether `watch` loses or repeats an incident across kills, a full disk and a receiver that is down. Needs root.

A capture of port scans from ever-new sources grows in a folder. The site lies on a small file system of its own, and
alarms go to a webhook on loopback.

    python -m benchmarks.endurance [KILLS]
"""

import json
import random
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Event, Thread

from tests.traffic import SERVER, outsider
from wardwatch.simulate import attacks
from wardwatch.simulate.recording import Recording
from wardwatch.site.folder import Site
from wardwatch.site.review import Review

received: Counter[str] = Counter()
receiver_is_down = Event()


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if receiver_is_down.is_set():
            return  # hangs up with no answer
        with suppress(ValueError, OSError):  # the sender was killed midway
            received.update(json.loads(line)["wardwatch"].get("incident_id") for line in body.splitlines())
            self.send_response(204)
            self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


def write_scans(capture: Path, scanners: list[str], done: Event) -> None:
    """Four a second, each five minutes after the last by the capture's clock."""
    with capture.open("wb", buffering=0) as file:
        file.write(next(Recording().records()))
        while not done.wait(0.25):
            recording, scanner = Recording(), outsider(len(scanners) + 1)
            attacks.port_scan(recording, 300 * len(scanners), scanner, SERVER, range(1, 31))
            file.write(b"".join([*recording.records()][1:]))
            scanners.append(scanner.address)


def stored_ids(site: Path) -> set[str]:
    with closing(sqlite3.connect(site / "store.db")) as store:
        assert store.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    return {one.incident.id for one in Review(Site(site)).incidents()}


def main(kills: int, folder: Path) -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Receiver)
    Thread(target=server.serve_forever, daemon=True).start()
    site = Site(folder / "disk" / "site").folder
    hook = f'url = "http://127.0.0.1:{server.server_port}/"'
    (site / "site.toml").write_text(f'[[outputs]]\n{hook}\nformat = "eve"\nmax_per_minute = 100000\n')
    (folder / "captures").mkdir()
    scanners, done, chance, ever_stored = [], Event(), random.Random(0), set()
    writer = Thread(target=write_scans, args=(folder / "captures" / "now.pcap", scanners, done), daemon=True)
    writer.start()

    def start() -> subprocess.Popen:
        command = ["watch", folder / "captures", "--site", site, "--metrics-port", "0"]
        return subprocess.Popen(
            [sys.executable, "-m", "wardwatch", *command],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )

    def watching() -> subprocess.Popen:
        sensor = start()
        assert any(line.startswith("Watching") for line in sensor.stderr)
        return sensor

    for number in range(kills):
        (receiver_is_down.set if kills // 3 <= number < kills // 2 else receiver_is_down.clear)()
        sensor = start() if number % 5 == 0 else watching()  # some are killed as they start
        time.sleep(chance.uniform(0, 2))
        sensor.kill()
        assert "Traceback" not in sensor.communicate()[1]
        now_stored = stored_ids(site)
        assert ever_stored <= now_stored
        ever_stored = now_stored

    sensor, filler = watching(), folder / "disk" / "filler"
    with suppress(OSError), filler.open("wb", buffering=0) as file:
        while True:
            file.write(bytes(4096))
    time.sleep(10)
    filler.unlink()
    assert sensor.poll() is None
    done.set()
    writer.join()
    deadline = time.monotonic() + 400
    while time.monotonic() < deadline and len(received.keys() - {None}) < len(scanners):
        time.sleep(1)
    sensor.send_signal(signal.SIGTERM)
    print(sensor.communicate()[1], end="")
    stored, sources = (
        stored_ids(site),
        Counter(one.incident.sources[0] for one in Review(Site(site)).incidents()),
    )
    print(
        f"{kills} kills, {len(scanners)} scans: {len(set(scanners) - sources.keys())} missed, "
        f"{len(stored) - len(sources)} stored twice, {len(ever_stored - stored)} lost once stored, "
        f"{len(stored - received.keys())} not delivered, {sum(received[key] > 1 for key in stored)} sent more than once"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        (disk := Path(scratch, "disk")).mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", disk], check=True)
        try:
            main(int(sys.argv[1]) if len(sys.argv) > 1 else 50, Path(scratch))
        finally:
            subprocess.run(["umount", "--lazy", disk], check=True)
