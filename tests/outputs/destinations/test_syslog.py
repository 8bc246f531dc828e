import re
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests import oracles
from tests.outputs.examples import FORGERY, HEARTBEAT, alert, send
from tests.outputs.receivers import certificates, until
from tests.outputs.schemas import valid_cef, valid_fhir
from wardwatch.outputs.destinations import syslog

RSYSLOG = """
global(workDirectory="{folder}" defaultNetstreamDriverCAFile="{folder}/ca.pem"
       defaultNetstreamDriverCertFile="{folder}/server.pem" defaultNetstreamDriverKeyFile="{folder}/server.key")
{listener}
template(name="parsed" type="string"
         string="%protocol-version% %syslogfacility-text% %syslogseverity-text% %app-name% %msgid% %msg%\\n")
if $inputname != "rsyslogd" then action(type="omfile" file="{folder}/received" template="parsed")
"""
TCP_INPUT = 'input(type="imtcp" address="127.0.0.1" port="{port}")'
LISTENERS = {
    "udp": 'module(load="imudp") input(type="imudp" address="127.0.0.1" port="{port}")',
    "tcp": f'module(load="imtcp") {TCP_INPUT}',
    "tls": 'module(load="imtcp" StreamDriver.Name="gtls" StreamDriver.Mode="1" '
    f'StreamDriver.AuthMode="x509/certvalid") {TCP_INPUT}',
}
MUTUAL_TLS = {"ca_file": "ca.pem", "certificate_file": "client.pem", "key_file": "client.key"}


@contextmanager
def rsyslog(folder, scheme):
    """Yields its URL."""
    oracles.run("rsyslogd", "-v")
    with socket.socket(type=socket.SOCK_DGRAM if scheme == "udp" else socket.SOCK_STREAM) as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    settings = folder / "rsyslog.conf"
    settings.write_text(RSYSLOG.format(folder=folder, listener=LISTENERS[scheme].format(port=port)))
    with subprocess.Popen(["rsyslogd", "-n", "-f", settings, "-i", folder / "pid"]) as server:
        try:
            with_port, table = f"0100007F:{port:04X} ", Path("/proc/net", "udp" if scheme == "udp" else "tcp")
            until(lambda: with_port in table.read_text())
            yield f"{scheme}://127.0.0.1:{port}"
        finally:
            server.terminate()


def received(folder):
    """Up to the heartbeat, which is sent last."""
    path = folder / "received"
    until(lambda: path.exists() and re.search(r"wardwatch heartbeat .*\n", path.read_text()))
    return [line.split(" ", 5) for line in path.read_text().splitlines()]


@pytest.mark.parametrize(
    ("scheme", "settings"), [("udp", {}), ("tcp", {}), ("tcp", {"framing": "newline"}), ("tls", MUTUAL_TLS)]
)
def test_rsyslog_receives_each_record_once_whatever_a_device_is_called(tmp_path, scheme, settings):
    certificates(tmp_path)
    long = FORGERY * 100 + "\U0001f600" * 1000
    records = [alert(1, "Pumpe Süd"), alert(2, FORGERY), alert(3, long, summary=long, advice=long), HEARTBEAT]
    with rsyslog(tmp_path, scheme) as url:
        send(tmp_path, records, url=url, **settings)
        lines = received(tmp_path)
    assert [line[:5] for line in lines] == [
        *[["1", "local0", "warning", "wardwatch", "incident"]] * 3,
        ["1", "local0", "info", "wardwatch", "heartbeat"],
    ]
    values = [valid_cef(line[5])[1] for line in lines]
    assert [one["externalId"] for one in values] == [record.id for record in records]
    assert [one["src"] for one in values[:3]] == ["10.0.0.66"] * 3
    assert values[0]["dhost"] == "Pumpe Süd"


def test_a_long_json_record_reaches_rsyslog_whole(tmp_path):
    with rsyslog(tmp_path, "tcp") as url:
        send(tmp_path, [alert(evidence={"names": "x" * 20_000}), HEARTBEAT], url=url, format="fhir")
        first, _ = received(tmp_path)
    assert {"type": "shortened", "valueString": "True"} in valid_fhir(first[5])["entity"][0]["detail"]


@pytest.mark.parametrize(("name", "settings"), [("127.0.0.1", {}), ("other.example", MUTUAL_TLS)])
def test_an_unknown_authority_or_another_name_is_refused(tmp_path, name, settings):
    certificates(tmp_path, name)
    with rsyslog(tmp_path, "tls") as url, pytest.raises(ssl.SSLCertVerificationError):
        send(tmp_path, [alert()], url=url, **settings)


def test_a_receiver_that_refuses_our_certificate_has_not_received(tmp_path):
    certificates(tmp_path)
    with rsyslog(tmp_path, "tls") as url, pytest.raises(OSError):
        send(tmp_path, [alert()], url=url, ca_file="ca.pem")


def test_clear_text_to_a_tls_port_is_a_failure(tmp_path):
    certificates(tmp_path)
    with rsyslog(tmp_path, "tls") as url, pytest.raises(OSError):
        send(tmp_path, [alert()], url=url.replace("tls", "tcp"))


def test_a_frame_starts_with_its_length_in_bytes(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as threads:
        url = f"tcp://127.0.0.1:{listener.getsockname()[1]}"
        sending = threads.submit(send, tmp_path, [alert(name="é")], url=url, facility=4)
        with listener.accept()[0] as connection, connection.makefile("rb") as stream:
            length, _, message = stream.read().partition(b" ")
        sending.result()
    assert int(length) == len(message)
    assert re.match(rb"<36>1 \d{4}-\d\d-\d\dT[\d:]{8}\.\d{6}Z [!-~]+ wardwatch - incident - CEF:0\|", message)


@pytest.mark.parametrize("dies", [True, False], ids=["dies", "hangs"])
def test_what_a_receiver_never_read_does_not_count_as_sent(tmp_path, monkeypatch, dies):
    monkeypatch.setattr(syslog, "TIMEOUT_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as threads:
        sending = threads.submit(
            send, tmp_path, [alert()], url=f"tcp://127.0.0.1:{listener.getsockname()[1]}"
        )
        if dies:
            with listener.accept()[0] as connection:
                connection.recv(1)
        assert isinstance(sending.exception(), OSError)


def test_a_proxy_that_takes_a_record_and_hangs_up_has_not_received_it(tmp_path, monkeypatch):
    monkeypatch.setattr(syslog, "_WAIT_FOR_REFUSAL_SECONDS", 10)
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as threads:
        sending = threads.submit(
            send, tmp_path, [alert()], url=f"tcp://127.0.0.1:{listener.getsockname()[1]}"
        )
        with listener.accept()[0] as connection:
            connection.recv(1 << 16)
        assert "closed the connection early" in str(sending.exception())


def test_a_closed_udp_port_is_a_failure(tmp_path):
    with socket.socket(type=socket.SOCK_DGRAM) as held:
        held.bind(("127.0.0.1", 0))
        held.connect(held.getsockname())  # it now takes datagrams from itself alone
        with pytest.raises(ConnectionRefusedError):
            send(tmp_path, [alert()], url=f"udp://127.0.0.1:{held.getsockname()[1]}")
