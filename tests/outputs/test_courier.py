import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from tests.outputs.examples import START, incident, pump
from tests.outputs.receivers import webhook
from wardwatch.detectors.finding import Severity
from wardwatch.outputs import courier as courier_module
from wardwatch.outputs.courier import HOLD_SECONDS, Courier, couriers_of
from wardwatch.settings.outputs import Output
from wardwatch.site.keeping import Results, keep
from wardwatch.site.review import Review
from wardwatch.store.database import StoreUnavailable
from wardwatch.store.suppressions import Scope


@pytest.fixture
def site(any_site):
    return any_site


@pytest.fixture
def clock(monkeypatch):
    """The courier's time, which moves only when a test moves it."""
    clock = SimpleNamespace(now=float(int(time.time())), monotonic=time.monotonic)
    clock.time = lambda: clock.now
    monkeypatch.setattr(courier_module, "time", clock)
    return clock


@pytest.fixture
def server():
    with webhook() as server:
        yield server


def courier_to(server, site, **settings):
    return Courier(site, Output(url=server.url, format="eve", **settings), "siem")


def store(site, *incidents):
    keep(site, Results(incidents, devices=[pump()], live=True))


def news(courier, server, *fields):
    """What arrives if the courier does all that it can now."""
    server.taken.clear()
    while courier.deliver_batch():
        pass
    told = [event["wardwatch"] for event in server.taken]
    return [(int(one["incident_id"], 16), *(one[name] for name in fields)) for one in told]


def test_only_alarms_in_sight_are_sent_and_only_once(site, server):
    Review(site).suppress(Scope(kind="flood"), "a load test", "ann", 1)
    store(site, incident(1), incident(2, severity=Severity.LOW), incident(3, kind="flood"))
    assert news(courier_to(server, site), server) == [(1,)]
    assert server.taken[0]["wardwatch"]["targets"][0]["role"] == "pump"
    store(site, incident(1))
    assert news(courier_to(server, site), server) == []
    store(site, incident(2))
    assert news(courier_to(server, site), server) == [(2,)]


def test_escalations_verdicts_suppressions_and_their_undoing_go_at_once(site, server, clock):
    courier, review, told = courier_to(server, site), Review(site), []
    for change in (
        lambda: store(site, incident()),
        lambda: store(site, incident(severity=Severity.HIGH)),
        lambda: review.dismiss(incident().id, "authorised", "ann", "a private note"),
        lambda: review.undo(1, "ann"),
        lambda: review.suppress(Scope(kind="brute-force"), "an audit", "ann", 1),
        lambda: review.undo(2, "ann"),
        lambda: review.confirm(incident().id, "ann"),
    ):
        change()
        told += news(courier, server, "severity", "status", "sequence")
    statuses = ["open", "dismissed", "open", "suppressed", "open", "confirmed"]
    assert [one[1:3] for one in told] == [("medium", "open"), *(("high", status) for status in statuses)]
    assert [one[3] for one in told] == sorted({one[3] for one in told})
    assert not any(b"private" in request.body for request in server.requests)


def test_a_flood_that_grows_all_the_time_is_told_every_five_minutes(site, server, clock):
    courier, told = courier_to(server, site), []
    for second in range(0, 400, 20):
        store(site, incident(last_seen=START + second * 10**9, summary=f"For {second} s."))
        told += news(courier, server, "summary")
        clock.now += 20
    clock.now += 200
    told += news(courier, server, "summary")
    assert [summary for _, summary in told] == ["For 0 s.", "For 300 s.", "For 380 s."]


def test_past_the_rate_limit_the_gravest_go_first_and_none_is_lost(site, server, clock):
    store(site, *map(incident, range(1, 10)), incident(10, severity=Severity.CRITICAL))
    store(site, incident(11))
    batches = []
    for seconds in (0, 0, 15, 3600, 60):
        clock.now += seconds
        batches.append(news(courier_to(server, site, max_per_minute=4), server))
    assert list(map(len, batches)) == [4, 0, 1, 4, 2]
    assert batches[0][0] == (10,)
    assert sorted(number for batch in batches for (number,) in batch) == list(range(1, 12))


def test_a_receiver_that_is_down_is_tried_ever_less_often_with_the_same_record(site, server, clock):
    courier, server.answer, tried = courier_to(server, site), lambda _: 503, []
    store(site, incident())
    for second in range(17):
        tried += [second] if courier.deliver_batch() else []
        clock.now += 1
    assert tried == [0, 1, 3, 7, 15]
    assert (courier.pending, courier.failures, courier.problem) == (
        1,
        5,
        "it answered 503 Service Unavailable",
    )
    server.answer, clock.now = lambda _: 200, clock.now + 60
    assert news(courier, server) == [(1,)]
    assert len({request.body for request in server.requests}) == 1
    assert (courier.pending, courier.problem) == (0, None)


def test_an_alarm_that_was_dismissed_during_an_outage_still_arrives(site, server):
    courier, server.answer = courier_to(server, site), lambda _: 503
    store(site, incident())
    courier.deliver()
    Review(site).dismiss(incident().id, "false-alarm", "ann")
    server.answer = lambda _: 200
    courier.deliver()
    assert [event["wardwatch"]["status"] for event in server.taken] == ["dismissed"]


@pytest.mark.parametrize("answer", [400, None], ids=["refused", "hung up on"])
def test_a_record_that_the_receiver_dislikes_holds_up_no_other(site, server, clock, answer):
    courier, told = courier_to(server, site), []
    server.answer = lambda request: answer if b"DROP TABLE" in request.body else 200
    store(site, incident(1), incident(2, summary="DROP TABLE"), incident(3))
    for _ in range(3):
        told += news(courier, server)
        clock.now += 60
    assert (sorted(told), courier.pending) == ([(1,), (3,)], 1)
    server.answer = lambda _: 200
    assert news(courier, server) == [(2,)]


def test_a_verdict_given_while_its_alarm_is_on_the_way_is_not_lost(site, server):
    def judge_then_take(_):
        server.answer = lambda _: 200
        Review(site).confirm(incident().id, "ann")
        assert not courier_to(server, site).deliver_batch()
        return 200

    store(site, incident())
    server.answer = judge_then_take
    assert news(courier_to(server, site), server, "status") == [(1, "open"), (1, "confirmed")]


def test_sensors_that_share_a_store_send_each_record_once(site, server, monkeypatch):
    monkeypatch.setattr(courier_module, "BATCH_RECORDS", 5)
    store(site, *map(incident, range(40)))
    with ThreadPoolExecutor() as threads:
        list(threads.map(Courier.deliver, [courier_to(server, site) for _ in range(3)]))
    assert sorted(int(event["wardwatch"]["incident_id"], 16) for event in server.taken) == list(range(40))


def test_a_sensor_that_cannot_deliver_leaves_its_turn_to_one_that_can(site, server, clock):
    store(site, incident())
    assert courier_to(server, site, secret_file="missing").deliver_batch().is_down
    assert news(courier_to(server, site), server) == [(1,)]


def test_a_refusal_is_still_named_after_other_records_have_gone(site, server):
    courier, server.answer = courier_to(server, site), lambda _: 413
    store(site, incident(1))
    courier.deliver()
    server.answer = lambda _: 200
    store(site, incident(2))
    assert news(courier, server) == [(2,)]
    assert "it answered 413" in courier.warnings()[0]


def test_if_the_disk_fills_after_sending_the_record_goes_again_with_its_id(site, server, clock, monkeypatch):
    @contextmanager
    def full():
        raise StoreUnavailable("database or disk is full")
        yield

    store(site, incident())
    with monkeypatch.context() as disk, pytest.raises(StoreUnavailable):
        server.answer = lambda _: disk.setattr(site.store, "writing", full) or 200
        courier_to(server, site).deliver()
    server.answer, clock.now = lambda _: 200, clock.now + HOLD_SECONDS
    courier_to(server, site).deliver()
    first, second = server.taken
    assert first == second


def test_a_clock_that_is_set_back_stops_nothing(site, server, clock):
    courier, server.answer = courier_to(server, site, max_per_minute=1), lambda _: 503
    store(site, incident())
    courier.deliver()
    server.answer, clock.now = lambda _: 200, clock.now - 86_400
    assert news(courier, server) == [(1,)]


def test_outputs_have_names_that_differ_and_hide_a_webhooks_path(site):
    outputs = [Output(url=f"https://siem.example/{secret}", format="eve") for secret in ("a", "b", "a")]
    site.settings = site.settings.model_copy(update={"outputs": outputs})
    assert [one.name for one in couriers_of(site)] == [
        "eve to https://siem.example",
        "eve to https://siem.example (2)",
    ]
