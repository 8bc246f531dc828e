"""Times the console's queries on a store of 10,000 devices and 100,000 incidents, while a sensor writes to it.

    python benchmarks/large_store.py [FOLDER]

A folder that is given is built once and then reused. Put a [store] url in its site.toml to measure PostgreSQL.
The contents are made up: they have the shapes and sizes of real ones, and mean nothing.
"""

import hashlib
import multiprocessing
import random
import statistics
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import polars as pl

from wardwatch.capture.packets import SECOND
from wardwatch.detectors.finding import KINDS, Severity
from wardwatch.devices.device import Asset, Device, Fact, Peer
from wardwatch.incidents.incident import Incident
from wardwatch.site.folder import Site
from wardwatch.site.keeping import Results, keep
from wardwatch.site.review import Review
from wardwatch.store import device_queries as devices
from wardwatch.store import incident_queries as incidents
from wardwatch.store.incident_queries import IncidentFilter
from wardwatch.store.model_history import ScoredHour, load_days
from wardwatch.store.suppressions import Scope
from wardwatch.store.totals import TOTALS

DEVICES, INCIDENTS, DAYS, SERVERS = 10_000, 100_000, 90, 20
HOUR, DAY = 3600 * SECOND, 86_400 * SECOND
_ROLES = ("pump", "pump", "monitor", "monitor", "ventilator", "modality", "workstation", "printer", None)
_SEVERITIES = (Severity.INFO, *[Severity.LOW] * 5, Severity.MEDIUM, Severity.MEDIUM, Severity.HIGH)
_SERVICES = ("tcp/2575", "tcp/104", "udp/53", "udp/123", "tcp/443", "tcp/1883")


def address_of(number: int) -> str:
    return f"10.20.{number // 250}.{number % 250 + 1}"


def mac_of(number: int) -> str:
    return f"00:1b:63:00:{number >> 8:02x}:{number & 255:02x}"


def make_device(number: int, now: int) -> Device:
    role = (
        ("interface-engine", "pacs", "broker")[number % 3]
        if number < SERVERS
        else _ROLES[number % len(_ROLES)]
    )
    told = {
        "address": address_of(number),
        "role": role,
        "host-name": f"{role or 'host'}-{number}",
        "maker": "Acme",
    }
    span = now - DAYS * DAY, now
    peers = [
        Peer(address_of((number + n) % SERVERS), None, one, True, *span) for n, one in enumerate(_SERVICES)
    ]
    peers += [Peer(f"93.184.216.{n}", "example.com", "tcp/443", True, *span) for n in range(number % 9)]
    facts = [Fact(name, value, "dhcp", *span) for name, value in told.items() if value]
    return Device(mac_of(number), *span, ["dhcp", "hl7"], facts, peers)


def make_incident(number: int, last: int, device_count: int = DEVICES) -> Incident:
    chance = random.Random(number)
    source, target = chance.randrange(device_count), chance.randrange(SERVERS if number % 2 else device_count)
    hosts = address_of(source), address_of(target)
    return Incident(
        id=hashlib.sha256(str(number).encode()).hexdigest()[:12],
        kind=chance.choice(KINDS),
        subject=f"{hosts[0]} {number}",
        severity=chance.choice(_SEVERITIES),
        detector="baseline",
        sources=[hosts[0]],
        targets=[hosts[1]],
        first_seen=last - 600 * SECOND,
        last_seen=last,
        summary=f"{hosts[0]} sent {chance.randrange(900)} kB to {hosts[1]}, a peer that it has never used before.",
        evidence={"connections": chance.randrange(500), "ports": list(range(20)), "threshold": 7.1},
        advice="Ask clinical engineering whether the device was serviced or set up anew. " * 3,
        technique=None,
        wireshark_filter=f"ip.addr == {hosts[0]} && ip.addr == {hosts[1]}",
        relations=[],
        magnitude=1,
        devices=[mac_of(source), mac_of(target)],
    )


def make_totals(numbers: range, hours: range) -> pl.DataFrame:
    rows = [
        (mac_of(n), hour, hour * HOUR, hour * HOUR + 1, 9000 + n, 700, 50, 3)
        for hour in hours
        for n in numbers
    ]
    return pl.DataFrame(rows, TOTALS, orient="row")


def build(folder: Path, device_count: int = DEVICES, incident_count: int = INCIDENTS) -> Site:
    """Leaves a site that already has devices as it is."""
    site, now = Site(folder), time.time_ns()
    if site.devices([mac_of(0)]):
        return site
    hour = now // HOUR
    keep(site, Results(devices=[make_device(number, now) for number in range(device_count)]))
    keep(site, Results(hourly_totals=make_totals(range(100), range(hour - 168, hour))))
    keep(site, Results(scored_hours=[ScoredHour(hour - n, device_count, 9, 0.001) for n in range(DAYS * 24)]))
    for start in range(0, incident_count, 10_000):
        numbers = range(start, min(start + 10_000, incident_count))
        ago = (DAYS * DAY * (incident_count - number) // incident_count for number in numbers)
        keep(
            site,
            Results([make_incident(n, now - age, device_count) for n, age in zip(numbers, ago, strict=True)]),
        )
    review = Review(site)
    for number in range(0, min(incident_count, 60), 2):
        review.dismiss(make_incident(number, now).id, "false-alarm", "engineer")
        review.confirm(make_incident(number + 1, now).id, "engineer")
    review.suppress(Scope(kind="scan", sources=("10.20.3.0/24",)), "a planned test", "engineer", 30)
    vacuum(site)
    return site


def vacuum(site: Site) -> None:
    """As a PostgreSQL server does by itself within a minute or so."""
    if site.store.path is None:
        import psycopg

        with psycopg.connect(autocommit=True, **site.settings.store.connection) as connection:
            connection.execute("VACUUM ANALYZE")


def sensor_results(step: int) -> Results:
    """Five incidents that grow, and every tenth time a hundred devices with their totals."""
    now, some = time.time_ns(), range(100, 200) if step % 10 == 9 else range(0)
    growing = [replace(make_incident(INCIDENTS + number, now), magnitude=step) for number in range(5)]
    totals = (
        make_totals(some, range(now // HOUR, now // HOUR + 1)).with_columns(packets=step) if some else None
    )
    return Results(
        growing, devices=[make_device(number, now) for number in some], hourly_totals=totals, live=True
    )


def write_for_good(folder: Path, has_begun) -> None:
    """Five times as often as a live sensor."""
    site = Site(folder)
    for step in range(1 << 30):
        keep(site, sensor_results(step))
        has_begun.set()
        time.sleep(0.2)


def _queries(now: int) -> dict:
    shown = ("open", "confirmed")

    def search(sort="severity", offset=0, **parts):
        return incidents.search_incidents, IncidentFilter(shown, **parts), sort, offset

    return {
        "incidents, first page": search(),
        "incidents, latest first": search("latest"),
        "incidents, page 1,500": search(offset=75_000),
        "incidents of one kind and severity": search(kinds=["flood"], severities=[Severity.HIGH]),
        "incidents of the last day": search(since=now - DAY),
        "incidents of one sensor": search(sensor="none"),
        "search for an address": search(text=address_of(5000)),
        "search for a device's name": search(text="pump-4500"),
        "search for a role": search(text="pump"),
        "search for two common words": search(text="never used"),
        "search without a match": search(text="nothing"),
        "a device's incidents": search(device=mac_of(5000)),
        "a server's incidents": search(device=mac_of(1)),
        "timeline of a week": (incidents.timeline, IncidentFilter(shown), now - 7 * DAY, 4 * HOUR, 42),
        "timeline of everything": (incidents.timeline, IncidentFilter(shown), now - DAYS * DAY, DAY, DAYS),
        "latest traffic": (incidents.latest_seen,),
        "changes since a number": (incidents.changes_since, INCIDENTS, 50),
        "devices, first page": (devices.search_devices,),
        "devices by name, page 100": (devices.search_devices, "", None, None, "name", 5000),
        "search for devices": (devices.search_devices, "acme pump"),
        "one device": (devices.find_device, address_of(50)),
        "its hourly totals": (devices.device_hours, mac_of(50)),
        "map of roles": (devices.role_map,),
        "the model's days": (load_days,),
    }


def _report(name: str, job) -> None:
    walls, cpus = [], []
    for _ in range(5):
        wall, cpu = time.perf_counter(), time.process_time()
        job()
        walls.append(time.perf_counter() - wall)
        cpus.append(time.process_time() - cpu)
    print(
        f"{name:36} {1000 * statistics.median(walls):6.1f} ms, {1000 * statistics.median(cpus):6.1f} ms of CPU"
    )


def measure(site: Site) -> None:
    def ask(query, *arguments):
        with site.reading() as connection:
            query(connection, site.network, *arguments)

    processes = multiprocessing.get_context("spawn")
    has_begun = processes.Event()
    sensor = processes.Process(target=write_for_good, args=(site.folder, has_begun), daemon=True)
    sensor.start()
    has_begun.wait(120)
    review, one = Review(site), make_incident(500, 0).id
    try:
        for name, query in _queries(time.time_ns()).items():
            _report(name, lambda query=query: ask(*query))
        _report("one incident", lambda: (review.incident(one), review.decisions(one)))
        _report("a verdict and its undoing", lambda: review.undo(review.confirm(one, "x").number, "x"))
        _report("an edit of a device", lambda: review.edit_device(mac_of(50), Asset("Bed 4"), "x"))
    finally:
        sensor.terminate()
    _report("keeping five live incidents", lambda: keep(site, sensor_results(0)))
    _report("and 100 devices with totals", lambda: keep(site, sensor_results(9)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        began = time.process_time()
        built = build(Path(sys.argv[1] if len(sys.argv) > 1 else scratch))
        print(f"built in {time.process_time() - began:.0f} s of CPU; medians of five runs")
        with built.store.kept_open():  # as the console and the sensor keep it
            measure(built)
