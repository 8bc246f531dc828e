import ssl

import pytest

from tests.outputs.examples import alert, send
from tests.outputs.receivers import certificates, server_context, webhook
from wardwatch.outputs.destinations.destination import Refused

SECRET = "s3cr3t-token"


def test_records_are_posted_over_verified_tls_with_the_secret_and_an_id(tmp_path):
    certificates(tmp_path)
    (tmp_path / "token").write_text(f"\ufeff{SECRET}\r\n")
    with webhook(server_context(tmp_path)) as server:
        settings = {"url": f"{server.url}/hook?a=1", "format": "fhir", "secret_file": "token"}
        with pytest.raises(ssl.SSLCertVerificationError):
            send(tmp_path, [alert()], **settings)
        assert not server.requests
        send(tmp_path, [alert(1), alert(2)], ca_file="ca.pem", **settings)
    assert [event["id"] for event in server.taken] == ["000000000001-7", "000000000002-7"]
    first = server.requests[0]
    assert first.path == "/hook?a=1"
    assert [first.headers[name] for name in ("Authorization", "Content-Type", "Idempotency-Key")] == [
        f"Bearer {SECRET}",
        "application/fhir+json",
        '"000000000001-7"',
    ]


@pytest.mark.parametrize(
    ("settings", "header", "value"),
    [
        ({"secret_scheme": "Splunk"}, "Authorization", f"Splunk {SECRET}"),
        ({"secret_header": "X-Api-Key"}, "X-Api-Key", SECRET),
    ],
)
def test_the_secret_goes_where_the_receiver_wants_it(tmp_path, monkeypatch, settings, header, value):
    monkeypatch.setenv("SIEM_TOKEN", SECRET)
    with webhook() as server:
        send(tmp_path, [alert()], url=server.url, format="eve", secret_env="SIEM_TOKEN", **settings)
    assert server.requests[0].headers[header] == value


@pytest.mark.parametrize(
    ("status", "error"), [(302, OSError), (307, OSError), (401, OSError), (400, Refused)]
)
def test_no_redirect_is_followed_and_no_error_repeats_the_secret(tmp_path, monkeypatch, status, error):
    monkeypatch.setenv("SIEM_TOKEN", SECRET)
    with webhook() as server, pytest.raises(error, match=str(status)) as raised:
        server.answer = lambda _: status
        send(tmp_path, [alert()], url=f"{server.url}/{SECRET}", format="eve", secret_env="SIEM_TOKEN")
    assert len(server.requests) == 1
    assert SECRET not in str(raised.value)


@pytest.mark.parametrize("secret", ["", f"{SECRET}\nX-Other: 1", f"{SECRET}€"])
def test_nothing_is_sent_without_a_sound_secret(tmp_path, secret):
    (tmp_path / "token").write_text(secret)
    with webhook() as server, pytest.raises(OSError, match="one line of ASCII") as raised:
        send(tmp_path, [alert()], url=server.url, format="eve", secret_file="token")
    assert not server.requests
    assert SECRET not in str(raised.value)
