import json

import pytest
from typer.testing import CliRunner

from tests.outputs.receivers import closed_port, webhook
from tests.outputs.schemas import valid_cef, valid_fhir, valid_ocsf
from tests.traffic import ATTACKER, CLIENT, SERVER
from wardwatch.cli.app import app
from wardwatch.errors import InputError
from wardwatch.simulate import attacks
from wardwatch.simulate.recording import Recording


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def capture(tmp_path):
    recording = Recording()
    recording.connect(0, CLIENT, SERVER, 80).send(b"ask").close()
    attacks.port_scan(recording, 1, ATTACKER, SERVER, range(1, 101))
    return recording.write(tmp_path / "scan.pcap")


def site_with(folder, *urls):
    (folder / "site").mkdir()
    (folder / "site/site.toml").write_text(
        "".join(f'[[outputs]]\nformat = "eve"\nurl = "{url}"\n' for url in urls)
    )
    return "--site", folder / "site"


@pytest.mark.parametrize(
    ("name", "read"), [("eve", json.loads), ("ocsf", valid_ocsf), ("cef", valid_cef), ("fhir", valid_fhir)]
)
def test_scan_prints_one_valid_line_for_an_incident(capture, tmp_path, name, read):
    (tmp_path / "assets.csv").write_text(f'mac,name\n{SERVER.mac},"Pump 7\nCEF:0|a|b| src=6.6.6.6"\n')
    result = run("scan", capture, "--format", name.upper(), "--assets", tmp_path / "assets.csv")
    (line,) = result.stdout.splitlines()
    assert all(part in str(read(line)) for part in ("Pump 7", ATTACKER.address, "T1046"))


def test_only_scan_offers_the_siem_formats(tmp_path):
    assert "'cef' is not one of" in run("devices", "--site", tmp_path, "--format", "cef").stderr


def test_scan_delivers_what_it_prints(capture, tmp_path):
    with webhook() as server:
        result = run("scan", capture, *site_with(tmp_path, server.url), "--format", "eve")
    assert server.taken == [json.loads(result.stdout)]
    assert "warning" not in result.stderr


def test_what_a_scan_cannot_deliver_stays_queued_until_it_is_flushed(capture, tmp_path):
    with webhook() as server:
        site, server.answer = site_with(tmp_path, f"{server.url}/s3cr3t"), lambda _: 503
        scanned = run("scan", capture, *site)
        assert scanned.exit_code == 0
        assert (
            f"warning: output eve to {server.url}: it answered 503 Service Unavailable; 1 queued"
            in scanned.stderr
        )
        assert run("outputs", "flush", *site).exit_code == 1
        assert "0 delivered; 1 queued; it answered 503" in run("outputs", "status", *site).stdout
        server.answer = lambda _: 200
        assert run("outputs", "flush", *site).exit_code == 0
    (status,) = json.loads(run("outputs", "status", *site, "--format", "json").stdout)["outputs"]
    assert (status["delivered"], status["pending"], status["problem"], len(server.taken)) == (1, 0, None, 1)
    assert b"s3cr3t" not in (site[1] / "store.db").read_bytes()


def test_the_sample_is_marked_and_a_failure_is_named(tmp_path):
    with webhook() as server, closed_port() as port:
        result = run("outputs", "test", *site_with(tmp_path, f"tcp://127.0.0.1:{port}", server.url))
    (sample,) = [event["wardwatch"] for event in server.taken]
    assert (sample["kind"], sample["severity"], sample["summary"][:5]) == ("test", "info", "TEST:")
    assert result.exit_code == 1
    assert result.stdout.splitlines() == [
        f"eve to tcp://127.0.0.1:{port}: failed: Connection refused",
        f"eve to {server.url}: sent {sample['record_id']}",
    ]


def test_the_report_is_checked_before_the_scan_and_written_after_it(capture, tmp_path):
    with pytest.raises(InputError, match="is an input"):
        run("scan", capture, "--report", capture)
    result = run("scan", capture, "--report", tmp_path / "report.html", "--format", "eve")
    assert json.loads(result.stdout)["src_ip"] in (tmp_path / "report.html").read_text()
