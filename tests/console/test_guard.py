"""Walks every route that the console has, so that a new one is covered without a new test."""

import re
from pathlib import Path

import pytest
from fastapi import APIRouter
from fastapi.routing import iter_route_contexts
from starlette.routing import Mount

from tests.console.clients import PAGE, logged_in, stored, visitor
from tests.traffic import ATTACKER, SERVER
from wardwatch.console import routes
from wardwatch.console.app import MAX_BODY_BYTES, create_app
from wardwatch.simulate import attacks
from wardwatch.simulate.recording import Recording
from wardwatch.site.accounts import Accounts
from wardwatch.site.folder import Site
from wardwatch.site.review import Review
from wardwatch.site.scanning import scan_site

READING, CHANGING = ("GET", "HEAD"), ("POST", "PUT", "PATCH", "DELETE", "OPTIONS")


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    folder, recording = tmp_path_factory.mktemp("guarded"), Recording()
    attacks.port_scan(recording, 0, ATTACKER, SERVER)
    site = Site(folder / "site")
    scan_site(site, recording.write(folder / "scan.pcap"))
    return create_app(site)


@pytest.fixture(scope="module")
def calls(app):
    """The method and path of every route and static file, with the ids of a real incident and a real device."""
    site, found = app.state.site, {(method, "/no/such/page") for method in READING + CHANGING}
    incident, device = Review(site).incidents()[0].incident.id, site.devices()[0].id
    for route in iter_route_contexts(app.routes):
        if isinstance(route.original_route, Mount):
            folder = Path(route.original_route.app.directory)
            found |= {("GET", f"{route.path}/{file.relative_to(folder)}") for file in folder.rglob("*")}
        else:
            real = device if "devices/" in route.path else incident if "incidents/" in route.path else "1"
            found |= {(method, re.sub(r"\{.*?\}", real, route.path)) for method in route.methods}
    expected = {"/login", "/api/openapi.json", "/api/uploads", "/static/console.js", f"/incidents/{incident}"}
    assert expected <= {path for _, path in found}
    return sorted(found)


def test_only_the_login_page_and_its_assets_answer_without_credentials(app, calls):
    stranger, before = visitor(app), stored(app.state.site)
    assets = re.findall(r'(?:href|src)="(/static/[^"?]+)', stranger.get("/login").text)
    answered = set()
    for method, path in calls:
        for headers in (PAGE, {"Authorization": "Bearer wardwatch_wrong"}):
            answer = stranger.request(method, path, headers=headers)
            assert_has_security_headers(answer)
            if answer.status_code != 401 and not answer.headers.get("location", "").startswith("/login"):
                answered.add((method, path))
    assert answered == {("POST", "/login"), *(("GET", path) for path in ("/login", *assets))}
    assert stored(app.state.site) == before


def test_a_viewer_can_change_nothing(app, calls, viewer, analyst):
    accounts = Accounts(app.state.site)
    tokens = (accounts.new_token("viewer")[0], accounts.new_token("analyst", read_only=True)[0])
    programs = [visitor(app, headers={"Authorization": f"Bearer {token}"}) for token in tokens]
    before = stored(app.state.site)
    for method, path in calls:
        if method in READING:
            assert_has_security_headers(viewer.request(method, path))
        elif path != "/logout":
            statuses = {client.request(method, path).status_code for client in (viewer, *programs)}
            assert statuses == {403}, (method, path)
    assert stored(app.state.site) == before
    assert viewer.get("/").status_code == 200


def test_no_change_passes_without_the_session_s_own_csrf_token(app, calls, analyst):
    own, another = analyst.headers.pop("X-CSRF-Token"), logged_in(app).headers["X-CSRF-Token"]
    forgeries = (
        {},
        {"data": {"csrf": another}},
        {"data": {"csrf": "é"}, "params": {"csrf": own}},
        {"headers": {"X-CSRF-Token": own, "Origin": "http://localhost:9999"}},
    )
    before = stored(app.state.site)
    for method, path in calls:
        for forgery in forgeries if method in CHANGING else ():
            assert analyst.request(method, path, **forgery).status_code == 403, (method, path, forgery)
    assert stored(app.state.site) == before


def assert_has_security_headers(answer):
    headers, policy = answer.headers, answer.headers["content-security-policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    assert headers["x-content-type-options"] == "nosniff"
    assert headers["cache-control"] == "no-store", answer.url


def test_a_new_route_is_guarded_without_asking(site, monkeypatch):
    router, calls = APIRouter(), []
    router.post("/new")(lambda: calls.append("called"))
    monkeypatch.setattr(routes, "ROUTERS", (router,))
    app = create_app(site)
    analyst = logged_in(app)
    csrf = analyst.headers.pop("X-CSRF-Token")
    refused = [
        client.post("/new").status_code for client in (visitor(app), logged_in(app, "viewer"), analyst)
    ]
    assert (refused, calls) == ([401, 403, 403], [])
    assert analyst.post("/new", data={"csrf": csrf}, headers={"Origin": "http://localhost"}).is_success
    token = Accounts(site).new_token("analyst")[0]
    assert visitor(app).post("/new", headers={"Authorization": f"Bearer {token}"}).is_success
    large = analyst.post("/new", data={"csrf": csrf, "note": "x" * MAX_BODY_BYTES})
    assert (large.status_code, len(calls)) == (413, 2)


def test_a_large_body_of_no_stated_length_is_refused(app):
    assert visitor(app).post("/login", content=iter([b"x" * MAX_BODY_BYTES] * 2)).status_code == 413


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:8470", 200), ("127.0.0.1", 200), ("[::1]:1", 200), ("localhost.example", 400), ("", 400)],
)
def test_only_the_console_s_own_names_are_answered(app, host, status):
    assert visitor(app).get("/login", headers={"Host": host}).status_code == status
