import ssl

import httpx2
import pytest

from tests.console.clients import PASSWORD, events, log_in, visitor
from tests.oracles import run
from wardwatch.console.app import create_app
from wardwatch.console.server import running
from wardwatch.errors import InputError
from wardwatch.settings.console import Console
from wardwatch.site.accounts import Accounts

URL = "https://wardwatch.example"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"address": "0.0.0.0"}, "unencrypted"),
        ({"address": "192.0.2.1", "url": URL}, "unencrypted"),
        ({"url": URL}, "unencrypted"),
        ({"proxies": "127.0.0.1"}, "give the url"),
        ({"address": "::", "certificate": "a.pem"}, "give the url"),
        ({"proxies": "127.0.0.1", "url": "http://wardwatch.example"}, "is https://"),
        ({"proxies": "127.0.0.1", "url": f"{URL}/console"}, "no path"),
        ({"key": "key.pem"}, "needs console.certificate"),
    ],
)
def test_an_exposed_console_is_refused(site, settings, cause):
    with pytest.raises(InputError, match=cause):
        create_app(site, Console(**settings))


def test_it_listens_on_loopback_and_names_a_port_in_use(site):
    with running(site, port=0) as url:
        assert url.startswith("http://127.0.0.1:")
        assert httpx2.get(f"{url}/api/openapi.json", trust_env=False).status_code == 401
        with pytest.raises(InputError, match="already in use"), running(site, port=url.rpartition(":")[2]):
            pass


def test_only_a_declared_proxy_is_answered_and_believed(site):
    Accounts(site).add("viewer", "viewer", PASSWORD)
    app = create_app(site, Console(address="0.0.0.0", proxies="192.0.2.0/30", url=URL))
    headers = {"X-Forwarded-For": "203.0.113.1, 198.51.100.9", "Origin": URL}
    direct, proxy = (
        visitor(app, base_url=URL, client=(one, 1), headers=headers) for one in ("192.0.2.9", "192.0.2.1")
    )
    assert direct.get("/login").status_code == 403
    assert log_in(proxy, "viewer").status_code == 303
    assert events(site)[-1].origin == "console from 198.51.100.9"


def test_without_a_declared_proxy_no_one_is_believed(site):
    with (
        running(site, port=0) as url,
        httpx2.Client(base_url=url, headers={"X-Forwarded-For": "198.51.100.9"}, trust_env=False) as client,
    ):
        log_in(client, "nobody")
    assert events(site)[-1].origin == "console from 127.0.0.1"


def test_tls(site):
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    run(*request.split(), "-keyout", site.folder / "key.pem", "-out", site.folder / "own.pem")
    Accounts(site).add("viewer", "viewer", PASSWORD)
    trust = ssl.create_default_context(cafile=site.folder / "own.pem")
    with (
        running(site, port=0, certificate="own.pem", key="key.pem") as url,
        httpx2.Client(base_url=url, verify=trust, headers={"Origin": url}, trust_env=False) as client,
    ):
        headers = log_in(client, "viewer").headers
        assert client.get("/api/openapi.json").status_code == 200
    assert "max-age" in headers["strict-transport-security"]
    assert all(one.startswith("__Host-") and "Secure" in one for one in headers.get_list("set-cookie"))
    for key, cause in (("site.toml", "not a PEM"), ("absent.pem", "No such file")):
        with pytest.raises(InputError, match=cause), running(site, port=0, certificate="own.pem", key=key):
            pass
