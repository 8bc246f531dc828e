from dataclasses import replace

import pytest

from tests.report.ward import AE_TITLE, MARKUP, SPELLED_OUT, Page, attacked_day, scanned_ward
from wardwatch.pipeline import scan
from wardwatch.report import scan_report
from wardwatch.simulate.recording import Recording


@pytest.fixture(scope="module")
def ward(tmp_path_factory):
    return scanned_ward(tmp_path_factory)


@pytest.fixture
def report(tmp_path):
    def write(result, site=None):
        scan_report.write_report(tmp_path / "report.html", result, [MARKUP], site)
        return Page((tmp_path / "report.html").read_text(encoding="utf-8"))

    return write


def test_it_is_one_file_whose_links_all_lead_within_it(ward, report):
    page = report(ward[1], ward[0])
    assert "script" not in {tag for tag, _ in page.tags}
    assert "url(" not in page.source and "@import" not in page.source
    assert set(page.values("href", "src")) <= {"data:,", *(f"#{name}" for name in page.values("id"))}


def test_names_from_traffic_stay_text(ward, report):
    page = report(ward[1], ward[0])
    page.assert_inert()
    assert all(name in page.text for name in (MARKUP, AE_TITLE, SPELLED_OUT))


def test_it_tells_each_incident_against_the_baseline(ward, report):
    page = report(ward[1], ward[0])
    for incident in (one for one in ward[1].incidents if one.is_alarm):
        assert all(
            part in page.text for part in (incident.summary, incident.advice, incident.wireshark_filter)
        )
    # The pump made six connections an hour, and sixty more while it beaconed.
    assert "Connections per hour baseline: up to 6 " in page.text
    assert "6 Jan 05:00: 66 above the baseline" in page.text
    assert "A peer that it never had before 3.6" in page.text
    assert "Members of the model" in page.text and "Features that weigh most" in page.text


def test_it_needs_no_site(tmp_path, report):
    page = report(scan(attacked_day().write(tmp_path / "day.pcap"), peers=True))
    assert "1 alarm " in page.text and "probed 40 ports" in page.text and "Who talks to whom" in page.text
    assert "against the baseline" not in page.text


def test_an_empty_capture_is_not_called_safe(tmp_path, report):
    text = report(scan(Recording().write(tmp_path / "empty.pcap"))).text
    assert "nothing was checked" in text and "No alarms" not in text


def test_a_long_report_says_what_it_leaves_out(ward, report):
    many = [replace(ward[1].incidents[0], id=f"{number:012x}") for number in range(1001)]
    page = report(replace(ward[1], incidents=many))
    assert "Of 1,001 incidents, the gravest 1,000 are listed and 100 are told in full" in page.text
    assert [tag for tag, _ in page.tags].count("article") == 100
