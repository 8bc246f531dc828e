import pytest

from tests.store.builders import DAY, incident, pass_time, report, stored
from wardwatch.errors import InputError
from wardwatch.site.keeping import Results, keep
from wardwatch.site.review import Review
from wardwatch.store.audit import load_events
from wardwatch.store.incident_queries import changes_since, last_change
from wardwatch.store.suppressions import Scope

ID = incident().id


@pytest.fixture
def news(any_site):
    """Returns the first letter of the id, and the status, of what has changed since the last call."""
    seen = [0]

    def since_last():
        with any_site.reading() as connection:
            changed = changes_since(connection, any_site.network, seen[-1])
            seen.append(last_change(connection))
        return sorted((one.incident.id[0], one.status) for one in changed)

    return since_last


def test_each_change_of_status_is_a_change_that_others_can_follow(any_site, news, monkeypatch):
    review = Review(any_site)
    keep(any_site, Results([incident(), incident("b", source="10.9.0.1")]))
    assert (news(), news()) == ([("a", "open"), ("b", "open")], [])
    wide = review.suppress(Scope(kind="scan"), "a test", "engineer", days=5)
    assert news() == [("a", "suppressed"), ("b", "suppressed")]
    narrow = review.suppress(Scope(sources=("10.9.0.0/16",)), "a test", "engineer", days=1)
    review.undo(wide.number, "engineer")
    assert news() == [("a", "open"), ("b", "suppressed")]
    assert [(one.number, hides) for one, hides in review.decisions()] == [
        (wide.number, 0),
        (narrow.number, 1),
    ]
    pass_time(monkeypatch, DAY + 1)
    assert news() == [("b", "open")]


def test_a_false_alarm_hides_its_earlier_and_later_repeats(any_site, news):
    review = Review(any_site)
    keep(any_site, Results([incident("b", -30 * DAY, -30 * DAY)]))
    keep(any_site, Results([incident()]))
    verdict = review.dismiss(ID, "false-alarm", "engineer")
    keep(any_site, Results([incident("c", 30 * DAY, 30 * DAY)]))
    assert news() == [("a", "dismissed"), ("b", "dismissed"), ("c", "dismissed")]
    report(any_site, incident("c", 30 * DAY, 30 * DAY + 9, magnitude=999))
    assert news() == [("c", "open")]
    later = review.confirm(ID, "engineer")
    assert news() == [("a", "confirmed"), ("b", "open")]
    review.undo(later.number, "engineer")
    assert news() == [("a", "dismissed"), ("b", "dismissed")]
    review.undo(verdict.number, "engineer")
    assert news() == [("a", "open"), ("b", "open")]


def test_a_comment_is_no_verdict_and_each_decision_is_audited(any_site):
    review = Review(any_site)
    report(any_site, incident())
    review.confirm(ID, "engineer")
    comment = review.comment(ID, "one\r\ntwo\0", "engineer")
    assert (comment.note, stored(any_site)[0].status) == ("one\ntwo\\x00", "confirmed")
    review.undo(comment.number, "engineer")
    for refused in (
        lambda: review.undo(comment.number, "x"),
        lambda: review.undo(1 << 70, "x"),
        lambda: review.comment(ID, " ", "x"),
    ):
        with pytest.raises(InputError):
            refused()
    with any_site.reading() as connection:
        trail = [(event.action, event.subject) for event in load_events(connection)]
    assert trail == [("undo", ID), ("comment", ID), ("confirm", ID)]


def test_a_decision_that_cannot_be_audited_is_not_made(any_site, monkeypatch):
    report(any_site, incident())
    monkeypatch.setattr(
        "wardwatch.site.review.record_event", lambda connection, *_: connection.exec_driver_sql("!")
    )
    with pytest.raises(InputError):
        Review(any_site).confirm(ID, "engineer")
    assert (stored(any_site)[0].status, Review(any_site).decisions()) == ("open", [])


def test_a_suppression_finds_the_old_incidents_of_any_network(any_site):
    sources = ["10.9.0.1", "10.9.0.10", "10.9.1.1", "10.90.0.1", "fd00::1"]
    keep(any_site, Results([incident(f"{n}", source=source) for n, source in enumerate(sources)]))
    hidden = {"10.9.0.1": 1, "10.9.0.0/28": 2, "10.9.0.7/23": 3, "0.0.0.0/0": 4, "FD00:0::/8": 1}
    review = Review(any_site)
    for network, count in hidden.items():
        decision = review.suppress(Scope(sources=(network,)), "a test", "engineer", days=1)
        assert review.decisions()[-1] == (decision, count)
        review.undo(decision.number, "engineer")
