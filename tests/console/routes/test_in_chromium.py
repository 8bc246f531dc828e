import pytest
from playwright.sync_api import expect

from tests.console.browser import chromium, log_in
from tests.console.clients import PASSWORD
from tests.report.ward import DAY, MARKUP, PUMP
from tests.traffic import host
from wardwatch.console.server import running
from wardwatch.report.scan_report import write_report
from wardwatch.simulate import attacks
from wardwatch.simulate.recording import Recording
from wardwatch.site.accounts import Accounts
from wardwatch.site.review import Review
from wardwatch.site.scanning import scan_site

expect.set_options(timeout=60_000)  # for a loaded machine, which may also have kernels to compile


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """It notes its `requests`, and as `problems` its console's messages, its errors and its dialogs."""
    with browser.new_context() as context:
        page = context.new_page()
        page.requests_made, page.problems = [], []
        context.on("request", lambda request: page.requests_made.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda problem: page.problems.append(problem))
        yield page


@pytest.fixture
def url(site, page):
    Accounts(site).add("ada", "analyst", PASSWORD)
    with running(site, port=0) as url:
        log_in(page, url, "ada")
        yield url
        page.close()


@pytest.fixture
def capture(tmp_path):
    recording = Recording()
    attacks.port_scan(recording, 2 * DAY, host(77), PUMP, range(1, 56))
    return recording.write(tmp_path / "more.pcap")


def test_an_analyst_s_round(page, url, site, ids, capture):
    def press(name):
        page.get_by_role("button", name=name, exact=True).click()

    def status():
        return Review(site).incident(ids["beacon"])[0].status

    expect(page.locator("h1")).to_have_text("2 alarms need attention")
    page.get_by_role("link", name="Beacon").click()
    page.locator("summary", has_text="Dismiss").click()
    page.get_by_label("Authorised").check()
    press("Dismiss this incident")
    expect(page.locator(".banner[role=status]")).to_contain_text("Dismissed: authorised")
    assert status() == "dismissed"
    page.locator(".banner[role=status]").get_by_role("button", name="Undo").click()
    expect(page.locator(".banner[role=status]")).to_contain_text("Undone")
    assert status() == "open"

    page.get_by_role("link", name=MARKUP).first.click()
    page.get_by_label("Location").fill("Bed 4")
    page.get_by_label("Criticality").select_option("high")
    press("Save")
    expect(page.locator(".page-head")).to_contain_text("Bed 4High criticality")

    page.get_by_role("link", name="Upload").click()
    page.get_by_label("Choose or drop").set_input_files(capture)
    press("Scan")
    expect(page.locator("#incidents")).to_contain_text("probed 55 ports")
    assert not any("55 ports" in one.incident.summary for one in Review(site).incidents())

    assert page.problems == []
    assert all(request.startswith(f"{url}/") for request in page.requests_made)


def test_a_new_alarm_appears_without_a_reload_and_a_lost_session_is_told(page, url, site, capture):
    page.evaluate("window.unreloaded = true")
    page.get_by_role("link", name="Beacon").focus()
    scan_site(site, capture)
    expect(page.locator("h1")).to_have_text("3 alarms need attention")
    expect(page.get_by_role("link", name="Beacon")).to_be_focused()
    assert page.evaluate("window.unreloaded") and page.problems == []
    page.context.clear_cookies()
    expect(page.get_by_role("alert")).to_contain_text("Your session has ended")


def test_a_refused_form_keeps_what_was_typed_even_across_a_new_login(page, url, site):
    page.goto(f"{url}/decisions")
    page.get_by_label("From").fill("10.0.0.300")
    page.get_by_label("Reason").fill("our own scanner")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("'10.0.0.300' is not an IP address or network.")
    page.get_by_label("From").fill("10.0.0.30")
    page.context.clear_cookies()
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("Your session has ended")
    page.request.get(f"{url}/login?link={Accounts(site).new_link('ada')}")
    page.get_by_role("button", name="Suppress").dblclick()
    expect(page.locator(".banner[role=status]")).to_contain_text("Suppressed until")
    assert [one.reason for one, _ in Review(site).decisions()] == ["our own scanner"]


def test_a_refused_upload_says_why_and_can_be_tried_again(page, url, tmp_path):
    (tmp_path / "notes.txt").write_bytes(b"no capture" * 1_000_000)
    page.goto(f"{url}/upload")
    page.get_by_label("Choose or drop").set_input_files(tmp_path / "notes.txt")
    page.get_by_role("button", name="Scan").click()
    expect(page.locator("#failure")).to_contain_text("notes.txt")
    expect(page.get_by_role("button", name="Scan")).to_be_enabled()


def test_no_page_is_wider_than_a_phone(page, url, ids):
    page.set_viewport_size({"width": 360, "height": 700})
    details = f"incidents/{ids['beacon']}", f"devices/{PUMP.mac}"
    for path in ("", "incidents", "devices", "map", "model", "decisions", "upload", *details):
        page.goto(f"{url}/{path}")
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path
    assert page.problems == []


def test_the_report_is_styled_and_loads_nothing(page, ward, tmp_path):
    write_report(report := tmp_path / "report.html", ward[1], site=ward[0])
    page.goto(report.as_uri())
    expect(page.locator(".tiles")).to_have_css("display", "grid")
    assert (page.problems, page.requests_made) == ([], [report.as_uri()])
