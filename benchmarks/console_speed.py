"""Times every page and API route of the console on a large synthetic site, while a sensor writes to it.

    python benchmarks/console_speed.py WORK_DIR

The site is built in WORK_DIR once: the simulated ward with its baseline and model, and then large_store.py's devices and
incidents. The console is `wardwatch serve` in a process of its own, and large_store.py's sensor writes in another.
"""

import multiprocessing
import socket
import statistics
import subprocess
import sys
import time
from pathlib import Path

import httpx
import large_store
from large_store import address_of, mac_of, make_incident

from wardwatch.simulate import ward
from wardwatch.simulate.recording import MIDNIGHT, Recording
from wardwatch.site.accounts import Accounts
from wardwatch.site.folder import Site
from wardwatch.site.learning import learn
from wardwatch.site.scanning import scan_site

ROUNDS, TARGET_MS = 10, 200


def build(work):
    site = Site(work / "site")
    if not site.learned_path.exists():
        quiet, attacked = Recording(1, MIDNIGHT - ward.DAY), Recording()
        for day in (quiet, attacked):
            ward.ordinary_day(day)
        ward.add_attacks(attacked)
        learn(site, quiet.write(work / "day-1.pcap"))
        scan_site(site, attacked.write(work / "day-2.pcap"))
    return large_store.build(site.folder)


def paths(client):
    beacon = client.get("/api/incidents?kind=beacon&sort=oldest&limit=1").json()["incidents"][0]["id"]
    server = mac_of(1)  # it has a part in 2,500 incidents
    searches = (
        "",
        "?q=never+used",
        "?q=pump",
        "?q=pump-500+acme",
        "?q=acme",
        f"?q={address_of(5000)}",
        "?kind=scan&sort=latest",
        "?offset=90000",
    )
    both = [f"/incidents{search}" for search in (*searches, f"?device={server}")]
    both += [
        f"/incidents/{beacon}",
        f"/incidents/{make_incident(99_999, 0).id}",
        "/devices",
        f"/devices/{server}",
    ]
    both += [
        "/devices?q=pump&sort=name",
        "/devices?offset=9900&sort=last_seen",
        "/map",
        "/model",
        "/decisions",
    ]
    pages = [
        "/",
        "/?span=month",
        "/map?role=pump",
        f"/map?device={server}",
        "/upload",
        "/audit",
        "/reference",
    ]
    return [*pages, *both, *(f"/api{path}" for path in (*both, "/sensors", "/changes"))]


def milliseconds(client, path):
    start = time.perf_counter()
    client.get(path).raise_for_status()
    return 1000 * (time.perf_counter() - start)


def measure(client, console):
    while console.poll() is None:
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
    site, processes = build(work), multiprocessing.get_context("spawn")
    accounts = Accounts(site)
    if not accounts.find("bench"):
        accounts.add("bench", "analyst", None)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    headers = {"Authorization": f"Bearer {accounts.new_token('bench')[0]}"}
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=60, trust_env=False)
    has_begun = processes.Event()
    sensor = processes.Process(target=large_store.write_for_good, args=(site.folder, has_begun), daemon=True)
    sensor.start()
    has_begun.wait()
    serve = [sys.executable, "-m", "wardwatch", "serve", "--site", str(site.folder), "--port", str(port)]
    with subprocess.Popen(serve, stdout=subprocess.DEVNULL) as console:
        try:
            measure(client, console)
            assert sensor.is_alive()
        finally:
            console.terminate()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
