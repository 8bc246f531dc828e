import polars as pl
import pytest

from tests import traffic
from tests.logs.rows import (
    ATTACKER,
    CLIENT,
    SERVER,
    attempt,
    conn,
    eve,
    json_lines,
    port_scan,
    query,
    tsv,
    written,
)
from wardwatch.addresses import address_column
from wardwatch.detectors.indicators import Indicators
from wardwatch.errors import InputError
from wardwatch.incidents.json_report import json_report
from wardwatch.logs.addresses import parse_addresses
from wardwatch.pipeline import scan
from wardwatch.settings import KnownHost, Settings, load_settings
from wardwatch.simulate import payloads
from wardwatch.simulate.recording import Recording


def alert(name, priority, src=ATTACKER, dst=SERVER, rule=1, category="Misc Attack", **fields):
    details = {"signature_id": rule, "signature": name, "category": category, "severity": priority}
    return eve("alert", src=src, dst=dst, alert=details, **fields)


def graded(result):
    return [(one.kind, one.subject, str(one.severity)) for one in result.incidents]


def listing(folder, text):
    written(folder, text, "bad.txt")
    return load_settings(written(folder, '[signatures]\nlists = "bad.txt"', "site.toml"))


def test_an_alert_joins_the_incident_of_the_same_scan(tmp_path):
    written(tmp_path, tsv(port_scan()), "conn.log")
    written(tmp_path, json_lines([alert("ET SCAN Nmap Scripting Engine", 2)]), "eve.json")
    (incident,) = scan(tmp_path).incidents
    assert incident.detector == "port-scan"
    assert incident.evidence["other_findings"][0]["rules"] == ["ET SCAN Nmap Scripting Engine"]


def test_alerts_are_graded_and_noise_is_no_alarm(tmp_path):
    alerts = [
        alert("ET MALWARE Some Bot CnC Response", 1, "203.0.113.5", CLIENT),
        alert("ET EXPLOIT Some Overflow", 2),
        alert("ET EXPLOIT Ignored", 1, rule=7),
        alert("SURICATA STREAM Packet with invalid ack", 3, category="Generic Protocol Command Decode"),
        alert("ET INFO Observed DNS Query to .cloud TLD", 2, CLIENT),
        *(
            alert("ET SCAN Inbound to MSSQL", 2, f"198.51.100.{n}", flow={"pkts_toclient": 0})
            for n in range(50)
        ),
        alert("ET SCAN Nessus", 1, "10.0.0.99"),
    ]
    scanner = KnownHost(name="Nessus", addresses="10.0.0.99", scope="10.0.0.0/8")
    settings = Settings(signatures={"ignored_rules": [7]}, scanners=[scanner])
    assert sorted(graded(scan(written(tmp_path, json_lines(alerts)), settings=settings))) == [
        ("anomaly", ATTACKER, "medium"),
        ("anomaly", "Suricata's informational rules", "low"),
        ("beacon", CLIENT, "high"),
        ("scan", "10.0.0.99 as Nessus", "info"),
        ("scan", f"outsiders toward {SERVER}", "low"),
    ]


def test_nothing_of_an_alerts_packet_reaches_the_output(tmp_path):
    secrets = {
        "payload_printable": "PID|ROE^JANE",
        "http": {"url": "/Patient/ROE", "hostname": "ROE.example"},
    }
    result = scan(written(tmp_path, json_lines([alert("ET EXPLOIT Some Overflow", 1, **secrets)])))
    report = json_report(result.summary, result.devices, result.incidents)
    assert "Some Overflow" in report
    assert "roe" not in report.lower()


def test_a_list_finds_contacts_in_a_log(tmp_path):
    rows = [
        conn(0, "10.0.0.1", "203.0.113.5"),
        query(1, "jane-roe.c2.Bad.example.", src="10.0.0.2"),
        conn(2, "203.0.113.6", "10.0.0.3"),
        attempt(3, "203.0.113.7", "10.0.0.4"),
        conn(4, dst="203.0.114.0"),
        query(5, "notbad.example"),
    ]
    result = scan(
        written(tmp_path, json_lines(rows)),
        settings=listing(tmp_path, "203.0.113.0/24\nbad.example\n10.0.0.0/8\n"),
    )
    assert graded(result) == [
        ("beacon", "10.0.0.1", "high"),
        ("beacon", "10.0.0.2", "high"),
        ("anomaly", "outsiders toward 10.0.0.3", "medium"),
        ("scan", "outsiders toward 10.0.0.4", "low"),
    ]
    assert "jane" not in repr(result)


def test_a_list_finds_contacts_in_a_capture(tmp_path):
    recording = Recording()
    recording.udp(
        0, traffic.CLIENT, traffic.ROUTER, 53, *payloads.dns_exchange(1, "a.bad.example", 1, bytes([1] * 4))
    )
    recording.connect(1, traffic.SERVER, traffic.outsider(5), 443).close()
    result = scan(recording.write(tmp_path / "capture"), settings=listing(tmp_path, "203.0.0.5\nbad.example"))
    assert graded(result) == [("beacon", CLIENT, "high"), ("beacon", SERVER, "high")]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff# Our list\r\n\r\n 203.0.113.5  # seen in May\r\nBAD.example.\r\n",
        "203.0.113.4/30 ; SBL1\n0.0.0.0 bad.example\n127.0.0.1 localhost\n",
        'Blocked\nfirst seen,indicator,reported by\n2026-01-05 12:00,"203.0.113.5",good.example\n,bad.example,x\n',
        "indicator;note\n203.0.113.5;a bot, or worse\nbad.example;phishing\n",
        "203[.]0[.]113[.]5:8080\nhxxps://bad[.]example/gate.php?id=1\n",
        "203.0.113.1 - 203.0.113.7\n||bad.example^\n",
        "203.0.113.5, *.bad.example",
    ],
)
def test_lists_as_people_save_them(text, tmp_path):
    indicators = Indicators([written(tmp_path, text)])
    halves = parse_addresses(pl.Series(["203.0.113.5", "203.0.113.8", "0.0.0.0", "127.0.0.1"]), "src")
    addresses = address_column(*(half.to_numpy() for half in halves))
    assert indicators.list_of_addresses(addresses).to_list() == ["log", None, None, None]
    names = pl.DataFrame({"text": ["www.bad.example", "good.example", "example"]})
    assert indicators.listed_names(names)["entry"].to_list() == ["bad.example"]


@pytest.mark.parametrize(("text", "cause"), [("1.1.1.1\n203.0.113.500\n", "113.500"), ("hello\n", "hello")])
def test_a_list_with_a_mistake_is_refused(text, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        Indicators([written(tmp_path, text)])
