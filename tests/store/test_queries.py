from itertools import product

import polars as pl
import pytest

from tests.store.builders import (
    DAY,
    HOUR,
    START,
    at,
    device,
    health,
    incident,
    mac,
    packets_of,
    report,
    totals,
)
from wardwatch.capture.packets import SECOND
from wardwatch.detectors.finding import Severity
from wardwatch.devices.device import Asset
from wardwatch.report.network_map import role_uses
from wardwatch.site.review import Review
from wardwatch.store import device_queries as devices
from wardwatch.store.incident_queries import IncidentFilter, latest_seen, search_incidents, timeline
from wardwatch.store.model_history import ModelDay, ScoredHour, load_days
from wardwatch.store.sensors import load_sensors

LOW, MEDIUM, HIGH = Severity.LOW, Severity.MEDIUM, Severity.HIGH


@pytest.fixture
def ward(any_site):
    known = [
        device(1, "pump", "PUMP-Ö", ["10.0.0.12", "93.184.216.34", "93.184.216.35"]),
        device(2, "pump", peers=["10.0.0.12"]),
        device(12, "interface-engine"),
    ]
    report(
        any_site,
        incident("a", last=10, source="10.0.0.1", devices=[mac(1)]),
        incident("b", last=HOUR, source="10.0.0.12", devices=[mac(12)], severity=LOW),
        incident("c", last=5, kind="flood", severity=HIGH, summary="100% of the link."),
        incident("d", last=20, source="10.0.0.77"),
        devices=known,
    )
    Review(any_site).dismiss("d", "duplicate", "engineer")
    return any_site


def ask(site, query, *arguments, **options):
    with site.reading() as connection:
        return query(connection, site.network, *arguments, **options)


def test_incidents_are_filtered_searched_sorted_and_paged(ward):
    def listed(sort="severity", offset=0, limit=50, **parts):
        page = ask(ward, search_incidents, IncidentFilter(**parts), sort, offset, limit)
        return "".join(one.incident.id[0] for one in page.items)

    assert (listed(), listed("latest"), listed("oldest", 1, 2), listed(offset=1 << 70)) == (
        "cdab",
        "bdac",
        "ad",
        "",
    )
    assert (listed(statuses=["open"], severities=[MEDIUM, LOW]), listed(kinds=["flood"])) == ("ab", "c")
    assert (listed(since=at(10), until=at(HOUR)), listed(device=mac(12))) == ("da", "b")
    assert (listed(sensor="north"), listed(sensor="south")) == ("cdab", "")
    searches = {
        "10.0.0.1": "a",
        "pump-ö": "a",
        "PROBED engine": "b",
        "pump-ö pump": "a",
        "pump 10.0.0.1": "a",
        "pump-ö engine": "",
        "%": "c",
        "_": "",
        "\0'": "",
        "b000": "b",
    }
    assert {text: listed(text=text) for text in searches} == searches


def test_a_word_of_most_devices_finds_an_incident_by_any_of_its_own(ward):
    report(ward, incident("e", source="10.0.0.78", devices=[mac(12), mac(2)]))
    page = ask(ward, search_incidents, IncidentFilter(text="pump"))
    assert sorted(one.incident.id[0] for one in page.items) == ["a", "e"]


def test_each_count_tells_what_another_choice_would_list(ward):
    page = ask(ward, search_incidents, IncidentFilter(statuses=["open"], kinds=["scan"]))
    assert (page.total, page.by_status) == (2, {"open": 2, "dismissed": 1})
    assert (page.by_kind, page.by_severity) == ({"scan": 2, "flood": 1}, {MEDIUM: 1, LOW: 1})
    counts = ask(ward, timeline, IncidentFilter(statuses=["open"]), at(0), HOUR * SECOND, 3)
    assert (counts, ask(ward, latest_seen)) == ([{MEDIUM: 1, HIGH: 1}, {LOW: 1}, {}], at(HOUR))


def test_devices_are_searched_sorted_and_paged(ward):
    def listed(*arguments, **options):
        return [
            int(one.mac[-2:], 16) for one in ask(ward, devices.search_devices, *arguments, **options).items
        ]

    assert (listed(), listed(sort="role", limit=2), listed(role="pump", offset=1)) == (
        [1, 2, 12],
        [12, 1],
        [2],
    )
    assert (listed("10.0.0.1"), listed("44-0C"), listed("pump-ö")) == ([1], [12], [1])
    page = ask(ward, devices.search_devices)
    assert page.by_role == {"pump": 2, "interface-engine": 1}
    assert (page.open_incidents, +page.open_alarms) == ({mac(1): 1, mac(12): 1}, {mac(1): 1})


def test_the_map_follows_a_role_that_is_learned_later(ward):
    report(ward, devices=[device(2, "pump", peers=["10.0.0.9"])])
    report(ward, devices=[device(9)])
    assert ("pump", "unidentified", "tcp/2575", 1) in ask(ward, devices.role_map).links
    report(ward, devices=[device(9, "pacs")])
    links = {(link.client, link.server): link.pairs for link in ask(ward, devices.role_map).links}
    assert links == {("pump", "interface-engine"): 2, ("pump", "outside"): 1, ("pump", "pacs"): 1}


def test_the_report_s_map_counts_as_the_store_s(ward):
    assert sorted(role_uses(ward.devices())) == sorted(ask(ward, devices.role_map).links)


@pytest.mark.parametrize(("devices_seen", "hours"), [(3, 2), (2, 3)])
def test_totals_that_are_seen_again_count_once(any_site, devices_seen, hours):
    def seen(packets):
        places = product(range(devices_seen), range(0, hours * HOUR, HOUR))
        return pl.concat(totals(mac(number), start, start + 10, packets) for number, start in places)

    for packets in (5, 7, 6):
        report(any_site, hourly_totals=seen(packets))
    assert packets_of(any_site, mac(1)) == 7 * hours


def test_an_edit_outlasts_scans_and_a_new_asset_list(ward):
    ward.replace_assets({"10.0.0.2": Asset("Old name", "Ward 1", "low")})
    Review(ward).edit_device("10.0.0.2", Asset(" Bed 4 ", None, "Critical"), "engineer")
    report(ward, devices=[device(2, "pump", last=DAY)])
    ward.replace_assets({mac(2): Asset("Other name", "Ward 2", "low")})
    (found,) = ask(ward, devices.search_devices, "bed ward 2", criticality="critical").items
    assert found.asset == ward.assets()[mac(2)] == Asset("Bed 4", "Ward 2", "critical")
    assert Review(ward).edit_device(mac(2), Asset(), "engineer").asset == Asset("Other name", "Ward 2", "low")


def test_a_routed_host_whose_mac_is_seen_later_keeps_all_that_was_its_own(any_site):
    host, routed = "10.0.0.5", device(5, routed=True)
    report(any_site, incident(devices=[host]), devices=[routed], hourly_totals=totals(host, 0, 10, 7))
    Review(any_site).edit_device(host, Asset("Analyser"), "engineer")
    report(any_site, devices=[device(5)], hourly_totals=totals(mac(5), 20, 30, 1))
    report(any_site, devices=[routed], hourly_totals=totals(host, 40, 50, 2))
    assert [(one.id, one.asset.name) for one in any_site.devices()] == [(mac(5), "Analyser")]
    assert packets_of(any_site, mac(5)) == 10
    assert ask(any_site, search_incidents, IncidentFilter(device=mac(5))).total == 1
    assert ask(any_site, devices.device_hours, mac(5)).rows() == [(START // HOUR, 1000, 0, 10, 3)]


def test_an_address_names_the_device_that_has_it_now(any_site):
    report(any_site, devices=[device(1), device(2, address="10.0.0.1", last=20)])
    report(any_site, devices=[device(1, address="10.0.0.7", last=30)])
    assert ask(any_site, devices.find_device, "10.0.0.1").id == mac(2)


def test_health_and_the_days_of_the_model(any_site):
    alarms = [incident(key, source=f"10.0.0.{ord(key)}", detector="baseline") for key in "ab"]
    hours = [ScoredHour(START // HOUR + hour, 24, 6 * hour, 0.5) for hour in range(2)]
    report(any_site, incident("c"), *alarms, health=health("north", 1), scored_hours=hours)
    report(any_site, health=health("north", 2), scored_hours=[hours[1]._replace(active=3)])
    Review(any_site).dismiss("a", "false-alarm", "engineer")
    assert ask(any_site, load_days) == [ModelDay(START // DAY, 2.0, 6 / 48, 0.5, 2, 1)]
    assert [(one.packets, one.is_overdue) for one in ask(any_site, load_sensors)] == [(2, False)]
