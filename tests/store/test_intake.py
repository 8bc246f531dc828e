"""What becomes of the snapshots that a live sensor reports again and again."""

import polars as pl
import pytest

from tests.store.builders import DAY, HOUR, at, incident, pass_time, report, stored
from wardwatch.baseline.lessons import lesson_of
from wardwatch.detectors.finding import Severity
from wardwatch.flows.schema import ClosedFlows, flow_frame
from wardwatch.site.keeping import Results, keep
from wardwatch.site.review import Review

ID = incident().id


def flows(*ports):
    empty = flow_frame(ClosedFlows.empty())
    return pl.concat(
        [empty, pl.DataFrame({"dst_port": ports}, {"dst_port": empty.schema["dst_port"]})], how="diagonal"
    )


def relation(amount):
    key = {"client": "a", "server": "b", "service": 443, "outgoing": True, "domain": None}
    return lesson_of(type("Amounts", (dict,), {"__missing__": lambda *_: amount})(key))


def test_an_incident_is_opened_escalated_closed_and_judged_under_one_id(any_site, monkeypatch):
    def latest():
        (one,) = stored(any_site)
        return one.incident.id, one.revision, one.event, one.ongoing

    for _ in range(2):
        report(any_site, incident())
        assert latest() == (ID, 1, "opened", True)
    report(any_site, incident(last=20))
    assert latest() == (ID, 2, "updated", True)
    report(any_site, incident("b", last=30, severity=Severity.HIGH))
    assert latest() == (ID, 3, "escalated", True)
    pass_time(monkeypatch, 601)
    assert latest() == (ID, 4, "closed", False)
    Review(any_site).confirm(ID, "engineer")
    assert latest() == (ID, 5, "judged", False)


def test_traffic_read_again_after_a_restart_changes_nothing(any_site):
    report(any_site, incident(last=100))
    report(any_site, incident("b", 40, 60, magnitude=20, relations=["port-scan 81"]), incident(last=50))
    assert [(one.revision, one.incident) for one in stored(any_site)] == [(1, incident(last=100))]


def test_a_growing_recurrence_tells_of_the_earlier_time_once(any_site):
    report(any_site, incident())
    for second in range(1, 6):
        report(any_site, incident("b", DAY, DAY + second, relations=[relation(second)]))
    (one,) = stored(any_site)
    earlier = {
        "detector": "port-scan",
        "summary": "10.0.0.66 probed ports for 10 s, up to 2024-10-04 00:00 UTC.",
    }
    assert (one.incident.summary, one.incident.evidence) == (
        "10.0.0.66 probed ports for 5 s.",
        {"other_findings": [earlier]},
    )
    assert one.incident.relations == ["port-scan 80", relation(5)]


@pytest.mark.parametrize(
    "news",
    [
        {"targets": ["10.0.0.2", "10.0.0.3"]},
        {"severity": Severity.HIGH},
        {"magnitude": 301},
        {"relations": [relation(30)]},
        {"relations": ["port-scan 22"]},
        {"last": 3 * HOUR},
    ],
    ids=lambda news: next(iter(news)),
)
def test_a_dismissal_holds_while_an_incident_goes_on_but_hides_nothing_new(any_site, news):
    report(any_site, incident(relations=[relation(10)]))
    Review(any_site).dismiss(ID, "authorised", "engineer")
    for second in (20, 29):
        report(any_site, incident(last=second, magnitude=10 * second, relations=[relation(second)]))
    assert [(one.status, one.incident.last_seen) for one in stored(any_site)] == [("dismissed", at(29))]
    news = {"last": 40, "relations": [relation(10)]} | news
    ids = {
        report(any_site, incident(**news | {"last": news["last"] + more}))[0].incident.id for more in range(3)
    }
    assert [(one.incident.id, one.status) for one in stored(any_site)] == [(ID, "dismissed"), (*ids, "open")]


def test_a_confirmed_incident_grows_until_it_reaches_another_host(any_site):
    report(any_site, incident())
    Review(any_site).confirm(ID, "engineer")
    report(any_site, incident(last=500, magnitude=9000, relations=["port-scan 22"]))
    assert [(one.status, one.incident.magnitude) for one in stored(any_site)] == [("confirmed", 9000)]
    report(any_site, incident(last=501, magnitude=9001, targets=["10.0.0.2", "10.0.0.3"]))
    assert [one.status for one in stored(any_site)] == ["confirmed", "open"]


def test_a_later_capture_is_not_covered_by_a_verdict(any_site):
    keep(any_site, Results([incident()]))
    Review(any_site).dismiss(ID, "authorised", "engineer")
    keep(any_site, Results([incident("b", 60, 70)]))
    assert [(one.status, one.ongoing) for one in stored(any_site)] == [("dismissed", False), ("open", False)]


def test_a_superseded_incident_leaves_the_list_until_it_is_found_again(any_site):
    report(any_site, incident())
    report(any_site, superseded=[incident()])
    assert [(one.status, one.reason, one.is_judged) for one in stored(any_site)] == [
        ("dismissed", "superseded", False)
    ]
    report(any_site, incident())
    assert [(one.incident.id, one.status) for one in stored(any_site)] == [(ID, "open")]
    report(any_site, incident("b", DAY, DAY + 5))
    report(any_site, superseded=[incident("b", DAY, DAY + 5)])
    assert [one.status for one in stored(any_site)] == ["open"]


def test_flows_that_close_later_are_added_without_a_revision(any_site):
    for sample in ({}, {ID: flows(1)}, {ID: flows(1, 2)}, {ID: flows(1, 2)}):
        report(any_site, incident(), samples=sample)
    one, sample = Review(any_site).incident(ID)
    assert (one.revision, sample["dst_port"].to_list()) == (1, [1, 2])


def test_a_full_sample_keeps_its_earliest_flows_and_takes_in_the_latest(any_site):
    report(any_site, incident(), samples={ID: flows(*range(25))})
    report(any_site, incident(last=20), samples={ID: flows(*range(100, 125))})
    assert Review(any_site).incident(ID)[1].equals(flows(*range(12), *range(100, 113)))


def test_any_text_from_traffic_can_be_stored(any_site):
    odd = incident(subject="a\0b", summary="\0 " + " ".join(f"é{number}" for number in range(3000)))
    for _ in range(2):
        report(any_site, odd)
    assert [one.incident for one in stored(any_site)] == [odd]
