"""Times every page and API route of the console on a large synthetic site, while a sensor writes to it.

    python benchmarks/console_speed.py WORK_DIR

The site is built in WORK_DIR once, through the store's own intake. The console is `wardwatch serve` in a process of its
own. The sensor is another, which keeps new incidents, devices, totals and its health once a second.
"""

import hashlib
import multiprocessing
import socket
import statistics
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from random import Random

import httpx
import polars as pl

from wardwatch.capture.packets import SECOND
from wardwatch.devices.device import Device, Fact, Peer
from wardwatch.simulate import ward
from wardwatch.simulate.recording import MIDNIGHT, Recording
from wardwatch.site.accounts import Accounts
from wardwatch.site.folder import Site
from wardwatch.site.keeping import Results, keep
from wardwatch.site.learning import learn
from wardwatch.site.review import Review
from wardwatch.site.scanning import scan_site
from wardwatch.store.sensors import SensorHealth

DEVICES, INCIDENTS, PEERS, DAYS = 10_000, 100_000, 10, 30
ROUNDS, TARGET_MS = 10, 200
ROLES = ("monitor", "pump", "pump", "ventilator", "modality", "workstation", "printer", "pacs")
HOUR = 3600 * SECOND


def address(number):
    return f"10.40.{number // 250}.{number % 250 + 1}"


def mac(number):
    return f"02:40:00:00:{number >> 8:02x}:{number & 255:02x}"


def device(number, now):
    """Each calls some of the first hundred devices, which stand for servers."""
    role, random, first = ROLES[number % len(ROLES)], Random(number), now - DAYS * 24 * HOUR
    known = {
        "address": address(number),
        "host-name": f"{role}-{number}",
        "role": role,
        "maker": "Example Medical",
    }
    facts = [Fact(name, value, "dhcp", first, now) for name, value in known.items()]
    peers = [
        Peer(address(n), None, f"tcp/{2000 + n % 20}", True, first, now)
        for n in random.sample(range(100), PEERS)
    ]
    return Device(mac(number), first, now, ["dhcp", "hl7"], facts, peers)


def incident(number, examples, last):
    """One of the simulated ward's, between other devices and at another time."""
    random, example = Random(number), examples[number % len(examples)]
    ends = random.randrange(DEVICES), random.randrange(100)
    return replace(
        example,
        id=hashlib.sha256(b"%d" % number).hexdigest()[:12],
        subject=f"case {number}",
        sources=[address(ends[0])],
        targets=[address(ends[1])],
        devices=list(map(mac, ends)),
        summary=example.summary.replace("10.20.0.199", address(ends[0])),
        first_seen=last - 60 * SECOND,
        last_seen=last,
    )


def totals(numbers, hours):
    rows = pl.DataFrame({"device": list(map(mac, numbers))}).join(pl.DataFrame({"hour": hours}), how="cross")
    start = pl.col("hour") * HOUR
    return rows.with_columns(first=start, last=start + 1, sent=20_000, received=5000, packets=300, flows=24)


def build(work):
    """The simulated ward, with its baseline and model, and then the synthetic devices and incidents."""
    site, quiet, attacked = Site(work / "site"), Recording(1, MIDNIGHT - ward.DAY), Recording()
    for day in (quiet, attacked):
        ward.ordinary_day(day)
    ward.add_attacks(attacked)
    learn(site, quiet.write(work / "day-1.pcap"))
    enlarge(site, scan_site(site, attacked.write(work / "day-2.pcap")).incidents)
    (work / "built").touch()


def enlarge(site, examples):
    now = time.time_ns()
    keep(site, Results(devices=[device(number, now) for number in range(DEVICES)]))
    keep(site, Results(hourly_totals=totals(range(DEVICES), range(now // HOUR - 11, now // HOUR + 1))))
    apart = DAYS * 24 * HOUR // INCIDENTS
    keep(site, Results([incident(number, examples, now - number * apart) for number in range(INCIDENTS)]))


def sense(folder, examples, stop):
    site, random, started = Site(folder), Random(), int(time.time())
    while not stop.wait(1):
        now, numbers = time.time_ns(), random.sample(range(DEVICES), 100)
        found = [incident(now + number, examples, now) for number in range(5)]
        health = SensorHealth("bench", "eth1", "watching", started, now // SECOND, now // SECOND, 1, 1.0, 0)
        devices, hour = [device(number, now) for number in numbers], totals(numbers, [now // HOUR])
        keep(site, Results(found, devices=devices, hourly_totals=hour, health=health, live=True))


def paths(client):
    beacon = client.get("/api/incidents?kind=beacon&sort=oldest&limit=1").json()["incidents"][0]["id"]
    latest = client.get("/api/incidents?sort=latest&limit=1").json()["incidents"][0]["id"]
    shared = ["/incidents", "/incidents?q=ports", f"/incidents?q={address(7)}", "/incidents?q=pump"]
    shared += ["/incidents?kind=scan&sort=latest", "/incidents?offset=90000", f"/incidents?device={mac(7)}"]
    shared += [f"/incidents/{beacon}", f"/incidents/{latest}", "/devices", "/devices?q=pump&sort=name"]
    shared += ["/devices?offset=9900&sort=last_seen", f"/devices/{mac(7)}", "/map", "/model", "/decisions"]
    pages = [
        "/",
        "/?span=month",
        "/map?role=pump",
        f"/map?device={mac(7)}",
        "/upload",
        "/audit",
        "/reference",
    ]
    return [*pages, *shared, *(f"/api{path}" for path in (*shared, "/sensors", "/changes"))]


def milliseconds(client, path):
    start = time.perf_counter()
    client.get(path).raise_for_status()
    return 1000 * (time.perf_counter() - start)


def measure(client):
    while True:
        try:
            client.get("/api/sensors")
            break
        except httpx.ConnectError:
            time.sleep(0.1)
    time.sleep(3)  # as long as a person takes to log in
    wanted = paths(client)
    rounds = [[milliseconds(client, path) for path in wanted] for _ in range(ROUNDS)]
    print(f"{'median ms':>9} {'slowest':>8}")
    for path, times in zip(wanted, zip(*rounds, strict=True), strict=True):
        print(f"{statistics.median(times):9.0f} {max(times):8.0f}  {path}")
    times = [one for times in rounds for one in times]
    print(f"{sum(one > TARGET_MS for one in times)} of {len(times)} answers took over {TARGET_MS} ms.")
    print(f"The CSV of all devices took {milliseconds(client, '/devices.csv'):.0f} ms.")


def main(work):
    work.mkdir(parents=True, exist_ok=True)
    if not (work / "built").exists():
        build(work)
    site, processes = Site(work / "site"), multiprocessing.get_context("spawn")
    accounts = Accounts(site)
    if not accounts.find("bench"):
        accounts.add("bench", "analyst", None)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    headers = {"Authorization": f"Bearer {accounts.new_token('bench')[0]}"}
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=60, trust_env=False)
    examples, stop = (
        [Review(site).incident(hashlib.sha256(b"0").hexdigest()[:12])[0].incident],
        processes.Event(),
    )
    sensor = processes.Process(target=sense, args=(site.folder, examples, stop))
    serve = [sys.executable, "-m", "wardwatch", "serve", "--site", str(site.folder), "--port", str(port)]
    with subprocess.Popen(serve, stdout=subprocess.DEVNULL) as console:
        sensor.start()
        try:
            measure(client)
        finally:
            console.terminate()
            stop.set()
            sensor.join()
    sys.exit(sensor.exitcode)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
