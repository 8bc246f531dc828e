import csv
import json
import re
import time

import pytest

from tests.console.clients import PAGE, logged_in
from tests.report.ward import (
    AE_TITLE,
    ESCAPES,
    FORMULA,
    MARKUP,
    PUMP,
    SCANNER,
    SPELLED_OUT,
    Page,
    attacked_day,
)
from tests.traffic import ATTACKER
from wardwatch.console.app import create_app
from wardwatch.outputs.courier import deliver_owed
from wardwatch.settings.outputs import Output
from wardwatch.site.keeping import Results, keep
from wardwatch.store.sensors import SensorHealth


def read(client, path, **parameters):
    answer = client.get(path, params=parameters or None, headers=PAGE, follow_redirects=True)
    assert answer.status_code == 200, path
    return Page(answer.text)


def send(client, path, **form):
    answer = client.post(path, data=form, headers=PAGE, follow_redirects=True)
    assert answer.status_code == 200, answer.text
    return Page(answer.text)


def undo_last(client, page, **form):
    return send(client, next(path for path in page.values("action") if path.endswith("/undo")), **form)


def every_page(client):
    """Follows every link once, whatever its query, and returns the answers by path."""
    answers, waiting = {}, ["/"]
    while waiting:
        if (shape := re.sub("=[^&]*|#.*", "", path := waiting.pop())) and shape not in answers:
            answers[shape] = answer = client.get(path, headers=PAGE, follow_redirects=True)
            assert answer.status_code == 200, path
            if answer.headers["content-type"].startswith("text/html"):
                waiting += Page(answer.text).values("href", "src")
    return answers


def test_every_link_works_and_hostile_text_stays_text(analyst, ids):
    hostile = MARKUP + ESCAPES
    send(analyst, f"/incidents/{ids['beacon']}/comments", text=hostile)
    send(analyst, f"/incidents/{ids['beacon']}/confirm", note=hostile)
    send(analyst, "/suppressions", kind="flood", reason=hostile)
    send(analyst, f"/devices/{PUMP.mac}", location=hostile)
    answers = every_page(analyst)
    assert {"/map?role", "/map?device", "/audit", "/reference", f"/devices/{PUMP.mac}/mud.json"} <= set(
        answers
    )
    pages = {path: Page(one.text) for path, one in answers.items() if "html" in one.headers["content-type"]}
    pages |= {path: read(analyst, path, q=hostile) for path in ("/incidents", "/devices")}
    pages["error"] = Page(analyst.get(f"/devices/{MARKUP}", headers=PAGE).text)
    for page in pages.values():
        page.assert_inert()
        assert all(re.match("/[^/]|/$|#", link) for link in page.values("href", "src", "action"))
    for path in (f"/incidents/{ids['beacon']}", "/decisions", f"/devices/{PUMP.mac}", "/audit"):
        assert MARKUP + SPELLED_OUT in pages[path].text, path
    assert AE_TITLE in pages[f"/devices/{SCANNER.mac}"].text and MARKUP in pages["error"].text


def test_an_empty_site_has_every_page_and_does_not_claim_that_all_is_well(any_site):
    answers = every_page(logged_in(create_app(any_site)))
    assert {"/incidents", "/devices", "/map", "/model", "/decisions", "/upload"} <= set(answers)
    assert "Nothing has been watched yet" in answers["/"].text


def test_an_upload_s_page_and_report_keep_names_as_text(any_site, tmp_path):
    analyst, capture = logged_in(create_app(any_site)), attacked_day().write(tmp_path / "day.pcap")
    upload = analyst.post("/api/uploads", params={"name": MARKUP, "keep": True}, content=capture.read_bytes())
    for path in ("/uploads/{id}", "/uploads/{id}/report.html"):
        page = read(analyst, path.format(**upload.json()))
        page.assert_inert()
        assert all(part in page.text for part in (f"Scan of {MARKUP}", AE_TITLE, "probed 40 ports"))
    assert "1 alarm needs attention" in every_page(analyst)["/"].text


def test_a_viewer_is_offered_no_change(viewer, ids):
    for path in (f"/incidents/{ids['scan']}", f"/devices/{PUMP.mac}", "/decisions", "/upload"):
        assert read(viewer, path).values("action") == ["/logout"]
    assert viewer.get("/audit").status_code == 403


def test_downloads_hold_no_formula_or_escape(analyst, ids):
    send(analyst, f"/devices/{SCANNER.mac}", name="@SUM(1+1)", location=ESCAPES)
    rows = {row["mac"]: row for row in csv.DictReader(analyst.get("/devices.csv").text.splitlines())}
    assert (rows[PUMP.mac]["maker"], rows[SCANNER.mac]["name"]) == (f"'{FORMULA}", "'@SUM(1+1)")
    assert rows[SCANNER.mac]["location"] == SPELLED_OUT
    profile = analyst.get(f"/devices/{PUMP.mac}/mud.json")
    assert profile.text.isascii() and json.loads(profile.text)["ietf-mud:mud"]["mud-version"] == 1
    flows = list(csv.DictReader(analyst.get(f"/incidents/{ids['scan']}/flows.csv").text.splitlines()))
    assert (len(flows), {flow["src_addr"] for flow in flows}) == (25, {ATTACKER.address})


def test_a_suppression_hides_an_incident_until_it_is_undone(analyst, ids):
    assert "2 alarms need attention" in read(analyst, "/").text
    page = send(analyst, f"/incidents/{ids['scan']}/suppress", reason="our own scanner", days=7)
    assert "Suppressed until" in page.text and "1 alarm needs attention" in read(analyst, "/").text
    assert "probed 40 ports" in read(analyst, "/incidents", show="suppressed").text
    listed = read(analyst, "/decisions")
    assert f"Scan from {ATTACKER.address} to {SCANNER.address} our own scanner analyst" in listed.text
    assert "Nothing is suppressed" in undo_last(analyst, listed).text
    assert "2 alarms need attention" in read(analyst, "/").text


def test_the_next_alarm_is_the_gravest_that_is_open(analyst, ids):
    for kind in ("beacon", "scan"):
        assert analyst.get("/incidents/next").headers["location"] == f"/incidents/{ids[kind]}"
        send(analyst, f"/incidents/{ids[kind]}/confirm")
    assert "No open alarms" in read(analyst, "/incidents/next").text


def test_filters_take_blank_fields_and_survive_paging(analyst, ids):
    first = read(analyst, "/incidents?q=&kind=&severity=medium&severity=high&limit=1")
    assert "1 to 1 of 2" in first.text and f"/incidents/{ids['beacon']}" in first.values("href")
    second = read(analyst, next(tag["href"] for _, tag in first.tags if tag.get("rel") == "next"))
    assert "2 to 2 of 2" in second.text and f"/incidents/{ids['scan']}" in second.values("href")
    assert "1 to 1 of 1" in read(analyst, "/devices", q=SCANNER.address, role="", criticality="").text
    assert "No incident matches" in read(analyst, "/incidents", offset=900).text


def test_a_device_shows_where_each_fact_came_from(analyst):
    text = send(analyst, f"/devices/{SCANNER.mac}", name="CT 1", location="", criticality="high").text
    assert "Name CT 1 Edited here" in text and f"AE title {AE_TITLE} DICOM" in text


@pytest.mark.parametrize(
    ("state", "seconds_ago", "told"),
    [("watching", 0, "1 sensor is running"), ("watching", 900, "Not reporting"), ("silent", 0, "No traffic")],
)
def test_the_overview_tells_whether_a_sensor_is_watching(site, analyst, state, seconds_ago, told):
    reported = int(time.time()) - seconds_ago
    keep(site, Results(health=SensorHealth("icu", "eth1", state, 0, reported, reported, 10, 1.0, 0)))
    text = read(analyst, "/").text
    assert told in text and ("attacks may go unseen" in text) == ("running" not in told)


def test_the_overview_tells_of_a_failing_output_until_it_works_again(site, analyst, tmp_path):
    (blocked := tmp_path / "alerts.json").mkdir()
    site.settings = site.settings.model_copy(
        update={"outputs": [Output(name="siem", file=str(blocked), format="eve")]}
    )
    deliver_owed(site)
    assert "The output siem is failing, and 2 records wait for it" in read(analyst, "/").text.replace(
        " ,", ","
    )
    blocked.rmdir()
    deliver_owed(site)
    text = read(analyst, "/").text
    assert "failing" not in text and "Sent 2 Waiting 0" in text


def test_a_refusal_names_the_field_and_not_a_place_in_it(analyst):
    assert "kind: Input should be" in analyst.get("/incidents?kind=odd", headers=PAGE).text


def test_the_model_page_counts_a_false_alarm_against_the_budget(analyst, ids):
    assert "Within budget" in read(analyst, "/model").text
    send(analyst, f"/incidents/{ids['beacon']}/dismiss", reason="false-alarm")
    text = read(analyst, "/model").text
    assert (
        "1 alarm, and 1 was dismissed as false" in text
        and "Over budget" in text
        and "Learned from traffic" in text
    )


def test_a_damaged_baseline_is_told_and_hides_no_incident(site, analyst, ids):
    site.learned_path.write_bytes(b"damaged")
    assert "missing or damaged" in read(analyst, "/model").text
    assert "What to do" in read(analyst, f"/incidents/{ids['beacon']}").text
