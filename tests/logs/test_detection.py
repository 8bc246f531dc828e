import json
import random

import polars as pl
import pytest

from tests.logs.rows import (
    ATTACKER,
    CLIENT,
    NOON,
    SERVER,
    alarms_in,
    attempt,
    conn,
    eve,
    json_lines,
    port_scan,
    query,
    tsv,
    written,
)
from tests.oracles import run
from wardwatch.logs import argus
from wardwatch.logs.ordering import in_order
from wardwatch.pipeline import scan
from wardwatch.site.folder import Site
from wardwatch.site.learning import learn
from wardwatch.site.scanning import scan_site
from wardwatch.store import incidents


def stream(seconds, packets):
    """One way, from outside."""
    counts = {"orig_pkts": packets, "orig_ip_bytes": 200 * packets}
    return [attempt(0, "203.0.113.9", port=5004, proto="udp", history="D", duration=seconds, **counts)]


def outward(first=0.1):
    return [attempt(first + n / 3, CLIENT, f"198.{n}.0.1", 80) for n in range(12)]


def working():
    return [conn(at, CLIENT, "203.0.113.1") for at in range(5)]


SCENARIOS = {
    "a port scan": (port_scan(), ["port-scan"]),
    "as many attempts over a day": ([attempt(3000 * port, port=port) for port in range(1, 31)], []),
    "a flood in one row": (stream(10, 100_000), ["udp-flood"]),
    "as many packets over a day": (stream(86_400, 100_000), []),
    "a SYN flood from fixed ports": ([attempt(0, duration=5, orig_pkts=5000)], ["syn-flood"]),
    "retries to a dead server": (
        [attempt(n, f"10.0.1.{n}", duration=63, orig_pkts=7) for n in range(200)],
        [],
    ),
    "a worm": (working() + outward(), ["outward-sweep"]),
    "a host that has lost its way out": (working() + outward(first=6), []),
    "servers that were looked up, behind a firewall": (
        working() + outward() + [query(-1, f"{n}.example.com", f"198.{n}.0.1") for n in range(12)],
        [],
    ),
    "a sensor that cannot read its own host's packets": (
        [conn(n / 9, dst=f"10.0.1.{n}", history="^hCadCf", conn_state="SHR", orig_pkts=0) for n in range(99)],
        [],
    ),
    "nor those of its resolver": (
        [conn(0, dst=f"198.{n}.0.1", port=53, proto="udp", history="Cd", orig_pkts=0) for n in range(250)],
        [],
    ),
    "a DNS tunnel": ([query(n, f"{n:03}{'a1' * 28}.example.com") for n in range(25)], ["dns-tunnel"]),
    "guessing over SSH": (
        [query(n, None) | {"qtype": None, "auth_attempts": 3, "auth_success": False} for n in range(8)],
        ["password-guessing"],
    ),
}


@pytest.mark.parametrize(("rows", "detectors"), SCENARIOS.values(), ids=SCENARIOS)
def test_scenario(rows, detectors, tmp_path):
    assert [alarm.detector for alarm in alarms_in(written(tmp_path, json_lines(rows)))] == detectors


def test_results_depend_on_neither_the_order_of_rows_nor_the_batch_size(tmp_path):
    rows = (
        port_scan(5) + stream(10, 100_000) + working() + outward() + [conn(0.5, duration=900.0, orig_pkts=50)]
    )
    expected = scan(written(tmp_path, tsv(rows)), peers=True)
    random.Random(0).shuffle(rows)
    parts = [written(tmp_path, tsv(rows[n::2]), f"part{n}") for n in range(2)]
    assert len(expected.incidents) == 3
    assert scan(parts, peers=True, batch_rows=16) == expected


def test_more_records_than_fit_in_memory_are_sorted_through_a_file():
    rows = pl.DataFrame({"at": random.Random(0).choices(range(300), k=9000)}).with_row_index()
    ordered = pl.concat(in_order(rows.iter_slices(700), rows_in_memory=1000))
    assert ordered.equals(rows.sort("at", "index"))


def test_a_zeek_folder_names_devices_and_peers(tmp_path):
    lease = {"ts": NOON, "mac": "00:09:fb:00:00:01", "host_name": "pump 7\n", "assigned_addr": CLIENT}
    written(tmp_path, json_lines([lease]), "dhcp.log")
    written(tmp_path, tsv([query(1, "API.maker.example.com", "203.0.113.1")]), "dns.log")
    written(tmp_path, tsv([conn(2, dst="203.0.113.1", service="ssl")]), "conn.log")
    written(tmp_path, tsv([{"ts": NOON, "name": "bad_TCP_checksum"}]), "weird.log")
    written(tmp_path, "Zeek stopped.\n", "stderr.log")
    result = scan(tmp_path, peers=True)
    (device,) = result.devices
    assert (device.mac, device.label, device.protocols) == (
        lease["mac"],
        f"pump 7 ({CLIENT})",
        ["dhcp", "tls"],
    )
    assert [(peer.name, peer.service) for peer in device.peers] == [("example.com", "tcp/443")]
    assert result.summary.skipped == {"dhcp_record": 1, "dns_record": 1, "other_record": 1}
    assert "dns-tunnel" not in result.summary.not_run


@pytest.mark.parametrize("version", [2, 3])
def test_suricatas_dns_records_show_a_tunnel(version, tmp_path):
    def record(number):
        asked = {"rrname": f"{number:020x}.example.com", "rrtype": "TXT"}
        return {"type": "query", **asked} if version == 2 else {"type": "request", "queries": [asked]}

    log = written(tmp_path, json_lines(eve("dns", n, port=53, dns=record(n)) for n in range(25)))
    assert [(alarm.kind, alarm.subject) for alarm in alarms_in(log)] == [("tunnel", "example.com")]


def test_a_log_on_standard_input_and_what_could_not_run(wardwatch, tmp_path):
    with written(tmp_path, tsv(port_scan())).open() as log:
        report = json.loads(wardwatch("scan", "-", "--format", "json", stdin=log).stdout)
    assert [(one["sources"], one["targets"]) for one in report["incidents"]] == [([ATTACKER], [SERVER])]
    assert report["summary"]["not_run"]["dns-tunnel"] == "the logs have no DNS queries"
    assert "port-scan" not in report["summary"]["not_run"]


def test_a_site_learns_from_logs_and_keeps_an_incidents_flows(tmp_path):
    def day(number):
        """Each sensor keeps one connection all day, which is logged at its end."""
        start, rows = number * 86_400, []
        for sensor in (f"10.0.0.{n}" for n in range(31, 35)):
            rows += [conn(start + at, sensor, "203.0.113.1") for at in range(100, 86_400, 3600)]
            rows.append(
                conn(start, sensor, port=1883, duration=86_000.0, orig_pkts=800, orig_ip_bytes=80_000)
            )
        return rows

    site = Site(tmp_path / "site")
    learning = learn(site, written(tmp_path, tsv(day(0) + day(1) + day(2))), method="lightgbm")
    assert (learning.devices, learning.method) == (5, "lightgbm")
    lease = {"ts": NOON + 3 * 86_400, "mac": "00:09:fb:00:00:01", "assigned_addr": "10.0.0.31"}
    quiet = scan_site(site, written(tmp_path, tsv(day(3)) + tsv([lease])))
    assert (quiet.incidents, quiet.summary.not_run.get("site-model")) == ([], None)

    calls = [conn(4 * 86_400 + at, "10.0.0.31", "198.51.100.7", 6667) for at in range(3600, 20_000, 60)]
    (alarm,) = [
        one for one in scan_site(site, written(tmp_path, tsv(day(4) + calls))).incidents if one.is_alarm
    ]
    assert (alarm.sources, alarm.targets) == (["10.0.0.31"], ["198.51.100.7"])
    with site.store.reading() as connection:
        samples = incidents.load_flows(connection, alarm.id)
    assert set(samples.select("dst_port", "src_ip_bytes", "src_ttl_max").rows()) == {(6667, 420, None)}

    netflow = f"firstSeen,duration,proto,srcAddr,srcPort,dstAddr,dstPort,packets\n{NOON},0,6,10.0.0.31,1,{SERVER},2,9\n"
    assert "lack features" in scan_site(site, written(tmp_path, netflow)).summary.not_run["site-model"]


def test_every_row_of_the_public_logs_is_used_or_counted(shared_data):
    paths = [path for path in (shared_data / "logs").rglob("*.*") if path.suffix != ".nfdump"]
    headers = (b"#", b"StartTime", b"Flow ID", b"ts,")
    summary = scan(shared_data / "logs").summary
    nfdump_summary_lines = 3
    lines = [line for path in paths for line in run("gzip", "-cdf", path).splitlines()]
    rows = sum(bool(line.strip()) and not line.strip().encode().startswith(headers) for line in lines)
    assert summary.flows + sum(summary.skipped.values()) == summary.rows == rows - nfdump_summary_lines
    assert "malformed" not in summary.skipped


@pytest.mark.parametrize(
    ("name", "kind", "address"),
    [
        ("logs/zeek/slips_port-scans-horizontal.conn.log", "scan", "10.0.2.112"),
        ("logs/zeek/slips_port-scans-vertical.conn.log", "scan", "192.168.1.9"),
        ("logs/argus/slips_test11-portscan.binetflow", "scan", "10.8.0.69"),
        ("tables/iot-23", "flood", "123.59.209.185"),
        ("logs/zeek/iot23_benign_4-1.conn.log.labeled", None, None),
    ],
)
def test_public_logs(name, kind, address, shared_data):
    alarms = alarms_in(shared_data / name)
    assert {alarm.kind for alarm in alarms} == {kind} - {None}
    assert not kind or address in [alarm.subject for alarm in alarms]


@pytest.mark.parametrize(
    "name",
    [
        "scan_syn_sanders.pcapng",
        "scan_icmp_sweep_slips.pcap",
        "scan_osfingerprint_sanders.pcapng",
        "scan_arp_sweep_zeek.pcap",
        "flood_syn_spoofed.pcap.gz",
        "flood_snmp_amplification.pcapng.gz",
        "mqtt_slowite.pcap",
    ],
)
def test_argus_and_nfdump_records_of_a_capture_give_its_incidents(name, shared_data, tmp_path):
    capture, records = tmp_path / "capture.pcap", tmp_path / "records"
    run("editcap", "-F", "pcap", shared_data / "captures/attacks" / name, capture)
    run("argus", "-F", "/dev/null", "-r", capture, "-w", tmp_path / "argus")
    records.mkdir()
    run("nfpcapd", "-r", capture, "-w", records)
    logs = [run(*argus.COMMAND.format(tmp_path / "argus").split())]
    if "arp" not in name:  # NetFlow has no record of ARP
        logs += [run("nfdump", "-R", records, "-o", layout) for layout in ("csv", "json")]
    expected = [(alarm.kind, alarm.subject) for alarm in alarms_in(capture)]
    assert len(expected) == 1
    for log in logs:
        assert [(alarm.kind, alarm.subject) for alarm in alarms_in(written(tmp_path, log))] == expected
