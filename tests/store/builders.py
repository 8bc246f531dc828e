"""Incidents, devices and totals as a sensor reports them. Times are seconds after START."""

import time
from dataclasses import replace

import polars as pl

from wardwatch.capture.packets import SECOND
from wardwatch.detectors.finding import Severity
from wardwatch.devices.device import Device, Fact, Peer
from wardwatch.incidents.incident import Incident
from wardwatch.site.keeping import Results, keep
from wardwatch.site.review import Review
from wardwatch.store.sensors import SensorHealth
from wardwatch.store.totals import TOTALS, load_hourly_totals

HOUR, DAY = 3600, 86_400
START = 20_000 * DAY


def at(second):
    return (START + second) * SECOND


def incident(key="a", first=0, last=10, source="10.0.0.66", **changes):
    scan = Incident(
        id=key.ljust(12, "0"),
        kind="scan",
        subject=source,
        severity=Severity.MEDIUM,
        detector="port-scan",
        sources=[source],
        targets=["10.0.0.2"],
        first_seen=at(first),
        last_seen=at(last),
        summary=f"{source} probed ports for {last - first} s.",
        evidence={},
        advice="Ask who uses it.",
        technique=None,
        wireshark_filter="tcp",
        relations=["port-scan 80"],
        magnitude=100,
    )
    return replace(scan, **changes)


def device(number, role=None, name=None, peers=(), last=10, routed=False, address=None):
    """`peers` are the addresses that it calls."""
    told = {"address": address or f"10.0.0.{number}", "role": role, "host-name": name}
    facts = [Fact(kind, value, "dhcp", at(0), at(last)) for kind, value in told.items() if value]
    called = [
        Peer(peer, None if peer.startswith("10.") else "example.com", "tcp/2575", True, at(0), at(last))
        for peer in peers
    ]
    return Device(None if routed else mac(number), at(0), at(last), ["hl7"], facts, called)


def mac(number):
    return f"00:11:22:33:44:{number:02x}"


def totals(device_id, first, last, packets):
    row = (device_id, (START + first) // HOUR, at(first), at(last), 100 * packets, 0, packets, 1)
    return pl.DataFrame([row], TOTALS, orient="row")


def health(name, packets=0):
    now = int(time.time())
    return SensorHealth(name, "eth1", "watching", now, now, now, packets, 0.0, 0)


def report(site, *incidents, **more):
    return keep(site, Results(incidents, live=True, **more))[0]


def stored(site):
    """In the order in which they were last changed."""
    return sorted(Review(site).incidents(), key=lambda one: one.changed)


def packets_of(site, device_id):
    with site.reading() as connection:
        return load_hourly_totals(connection, site.network, device=device_id)["packets"].sum()


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def pass_time(monkeypatch, seconds):
    later = time.time() + seconds
    monkeypatch.setattr(time, "time", lambda: later)
