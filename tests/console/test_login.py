import time
from unittest.mock import Mock

import pytest

from tests.console.clients import PAGE, PASSWORD, events, log_in, stored, visitor
from wardwatch.console.attempts import FOR_A_NAME, FOR_AN_ADDRESS, WINDOW_MINUTES
from wardwatch.site.accounts import Accounts
from wardwatch.store.database import StoreUnavailable

GUARDED = "/api/openapi.json"


@pytest.fixture(autouse=True)
def accounts(site):
    accounts = Accounts(site)
    accounts.add("night.shift", "analyst", PASSWORD)
    return accounts


@pytest.fixture
def wait(monkeypatch):
    now = time.time
    return lambda minutes: monkeypatch.setattr(time, "time", lambda: now() + minutes * 60)


@pytest.fixture
def browser(app):
    client = visitor(app)
    assert log_in(client, "night.shift").status_code == 303
    return client


def test_a_login_leads_back_to_the_page_that_was_asked_for(app):
    client = visitor(app)
    assert client.get("/a?b=c", headers=PAGE).headers["location"] == "/login?next=%2Fa%3Fb%3Dc"
    answer = log_in(client, " Night.Shift ", next="/a?b=c")
    assert answer.headers["location"] == "/a?b=c"
    assert all("HttpOnly" in one and "SameSite=lax" in one for one in answer.headers.get_list("set-cookie"))
    assert client.get(GUARDED).status_code == 200


@pytest.mark.parametrize("page", ["//a.example", "/\\a.example", "https://a.example", "/\t/a.example", "/\n"])
def test_a_login_leads_to_no_other_site(app, page):
    assert log_in(visitor(app), "night.shift", next=page).headers["location"] == "/"


def test_a_login_needs_the_form_s_csrf_token(app):
    client = visitor(app)
    client.get("/login")
    assert client.post("/login", data={"username": "night.shift", "password": PASSWORD}).status_code == 403


def test_a_copied_cookie_ends_with_the_logout(app, analyst):
    copy = visitor(app, cookies=dict(analyst.cookies))
    assert copy.get(GUARDED).status_code == 200
    analyst.post("/logout")
    assert copy.get(GUARDED).status_code == 401


@pytest.mark.parametrize("end", ["password", "removal", "time"])
def test_a_session_ends(accounts, browser, wait, end):
    if end == "password":
        accounts.set_password("night.shift", PASSWORD + "!")
    elif end == "removal":
        accounts.remove("night.shift")
        accounts.add("night.shift", "analyst", PASSWORD)
    else:
        wait(12 * 60 - 1)
        assert browser.get(GUARDED).status_code == 200
        wait(12 * 60 + 1)
    assert browser.get(GUARDED).status_code == 401


def test_a_lower_role_applies_at_once_to_sessions_and_tokens(app, accounts, analyst):
    program = visitor(app, headers={"Authorization": f"Bearer {accounts.new_token('analyst')[0]}"})
    assert [client.post("/nowhere").status_code for client in (analyst, program)] == [404, 404]
    accounts.set_role("analyst", "viewer")
    assert [client.post("/nowhere").status_code for client in (analyst, program)] == [403, 403]


def test_a_token_works_until_it_is_revoked_or_expires(app, accounts, wait):
    (first, revoked), (second, _) = (accounts.new_token("night.shift", days=1) for _ in range(2))

    def statuses():
        sent = ({"Authorization": f"Bearer {secret}"} for secret in (first, second))
        return [visitor(app).get(GUARDED, headers=headers).status_code for headers in sent]

    assert statuses() == [200, 200]
    accounts.revoke_token(revoked.id)
    assert statuses() == [401, 200]
    wait(24 * 60 + 1)
    assert statuses() == [401, 401]


def test_a_link_logs_in_once_and_not_late(app, accounts, wait):
    link, late = accounts.new_link("night.shift"), accounts.new_link("night.shift")
    assert visitor(app).get(GUARDED, headers={"Authorization": f"Bearer {link}"}).status_code == 401
    assert [visitor(app).get(f"/login?link={link}").status_code for _ in range(2)] == [303, 401]
    wait(16)
    assert visitor(app).get(f"/login?link={late}").status_code == 401


def test_known_and_unknown_names_get_the_same_answers(app):
    client = visitor(app)
    known, unknown = (
        [
            (one.status_code, one.text)
            for one in (log_in(client, name, "wrong") for _ in range(FOR_A_NAME + 1))
        ]
        for name in ("night.shift", "day\0shift")
    )
    assert known == unknown
    assert [status for status, _ in known] == [401] * FOR_A_NAME + [429]


def test_guessing_locks_out_neither_the_owner_s_browser_nor_anyone_for_good(app, browser, wait):
    for number in range(FOR_A_NAME):
        log_in(visitor(app, client=(f"192.0.2.{number}", 1)), "NIGHT.shift", "wrong")
    assert log_in(visitor(app), "night.shift").status_code == 429
    assert log_in(browser, "night.shift").status_code == 303
    wait(WINDOW_MINUTES + 1)
    assert log_in(visitor(app), "night.shift").status_code == 303


def test_a_known_browser_has_a_limit_too(browser):
    statuses = [log_in(browser, "night.shift", "wrong").status_code for _ in range(FOR_A_NAME + 1)]
    assert statuses[-2:] == [401, 429]


def test_one_address_cannot_try_name_after_name(app):
    client = visitor(app)
    statuses = [log_in(client, f"name{number}").status_code for number in range(FOR_AN_ADDRESS + 1)]
    assert statuses[-2:] == [401, 429]
    assert log_in(visitor(app, client=("192.0.2.1", 1)), "night.shift").status_code == 303


def test_an_absent_store_lets_no_one_in_and_is_not_named(site, browser, monkeypatch):
    monkeypatch.setattr(site.store, "reading", Mock(side_effect=StoreUnavailable("database.example")))
    for answer in (browser.get(GUARDED), log_in(browser, "night.shift")):
        assert answer.status_code == 503 and "database.example" not in answer.text


def test_logins_are_audited_and_no_secret_is_stored(app, site, accounts):
    client = visitor(app, client=("192.0.2.7", 1))
    log_in(client, PASSWORD, "night.shift")
    log_in(client, "night.shift", "wrong")
    log_in(client, "night.shift")
    assert [(one.actor, one.origin, one.action, one.subject) for one in events(site)[1:]] == [
        ("", "console from 192.0.2.7", "fail to log in", "an unknown name"),
        ("", "console from 192.0.2.7", "fail to log in", "night.shift"),
        ("night.shift", "console from 192.0.2.7", "log in", ""),
    ]
    secrets = [PASSWORD, accounts.new_token("night.shift")[0], accounts.new_link("night.shift")]
    everything = str(stored(site))
    assert "$argon2id$" in everything
    assert not [secret for secret in (*secrets, *client.cookies.values()) if secret in everything]
