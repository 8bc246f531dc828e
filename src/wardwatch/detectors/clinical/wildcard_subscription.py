"""A client subscribes to every topic of an MQTT broker, and so reads all that the ward's devices publish."""

from typing import Any

from wardwatch.detectors.clinical.comparing import (
    HOST,
    ComparingDetector,
    Memory,
    accuse,
    at_receiver,
    at_sender,
    recall,
)
from wardwatch.detectors.finding import Severity, Technique
from wardwatch.detectors.ledger import Case
from wardwatch.detectors.phrases import CHECK_WITH_STAFF
from wardwatch.kernels import Table, kernel, record
from wardwatch.protocols.messages import App
from wardwatch.protocols.statements import STANDING, TO_SUBSCRIBER, Said

_NEWCOMER, _LIKE_A_HISTORIAN = range(2)
_WATCHED_TICKS = 20  # of a broker's traffic, before we can say that a reader is new
_KEPT_TICKS = 7 * 86_400


class WildcardSubscription(ComparingDetector):
    name = "wildcard-subscription"
    kind = "exfiltration"
    severity = Severity.MEDIUM
    technique = Technique("T1119", "Automated Collection")
    advice = (
        "Find out whose computer the source is. If it is a historian or a bridge, list it under integrations in "
        "the settings. If not, have the broker's administrator end its session and limit who may subscribe to "
        f"what. {CHECK_WITH_STAFF}"
    )
    entry = record(key="i8", tick="i8", **HOST, first_tick="i8", topic="i8", reads_widely="?")
    counted_by = ("src", "sign")
    grouped_by = ("src", "sign")
    listed = ("port",)
    expected_of = ("integrations", "scanners")

    def compare(self, statements: Table, memory: Memory) -> None:
        _compare(statements, memory)

    def is_doubtful(self, case: Case) -> bool:
        return case["sign"] == _LIKE_A_HISTORIAN

    def sentence(self, case: Case) -> str:
        remark = "as a historian would" if self.is_doubtful(case) else "which it had not been reading before"
        return (
            f"{case.hosts('src')} subscribed to every MQTT topic of {case.hosts('dst', 'brokers')}, {remark}."
        )

    def evidence(self, case: Case) -> dict[str, Any]:
        return {"subscriptions": case["events"]}


@kernel
def _compare(statements: Table, memory: Memory) -> None:
    """There is an entry for each broker, and one for each of its readers."""
    for statement in statements:
        if statement.app != App.MQTT.value:
            continue
        delivered = statement.marks & TO_SUBSCRIBER
        key = at_sender(1, statement) if delivered else at_receiver(1, statement)
        broker = recall(memory, key, statement.tick, _KEPT_TICKS)
        if statement.said == Said.SUBSCRIPTION.value:
            watched = broker.first_tick != 0 and statement.tick - broker.first_tick >= _WATCHED_TICKS
            reader = recall(memory, at_sender(key, statement), statement.tick, _KEPT_TICKS)
            reader.reads_widely |= statement.marks & STANDING != 0 or not watched
            accuse(memory, statement, reader, 1, _LIKE_A_HISTORIAN if reader.reads_widely else _NEWCOMER)
            continue
        broker.first_tick = broker.first_tick or statement.tick
        if delivered:
            reader = recall(memory, at_receiver(key, statement), statement.tick, _KEPT_TICKS)
            reader.reads_widely |= reader.topic not in (0, statement.subject)
            reader.topic = statement.subject
