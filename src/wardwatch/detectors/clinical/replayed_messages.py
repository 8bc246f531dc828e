"""Old HL7 or MQTT messages, each with its time of sending, reach their receiver a second time."""

from typing import Any

from wardwatch.detectors.clinical import tampering
from wardwatch.detectors.clinical.comparing import (
    HOST,
    ComparingDetector,
    Memory,
    accuse,
    at_receiver,
    at_sender,
    has_address,
    has_path,
    is_renumbered,
    look_up,
    note_sender,
    recall,
)
from wardwatch.detectors.clinical.rare import protocol
from wardwatch.detectors.finding import Severity, Technique
from wardwatch.detectors.ledger import Case
from wardwatch.detectors.phrases import counted, span
from wardwatch.kernels import Table, kernel, record
from wardwatch.protocols.statements import DATED, TO_SUBSCRIBER, Said
from wardwatch.wire import mix

# A sender or its standby repeats the last few messages when an acknowledgement is lost.
_STALE_AFTER_MESSAGES, _STALE_AFTER_TICKS = 3, 5
_BY_ITSELF, _BY_ANOTHER_HOST, _ON_ANOTHER_PATH = range(3)
_FOREVER = 1 << 40


class ReplayedMessages(ComparingDetector):
    name = "replayed-messages"
    kind = "tampering"
    severity = Severity.HIGH
    technique = Technique("T0856", "Spoof Reporting Message")
    advice = tampering.advice(
        "Then ask whether somebody resent a queue. If the source is a standby, list it under integrations in the settings."
    )
    entry = record(key="i8", tick="i8", **HOST, first_tick="i8", origin="i8", number="i8")
    slots = 1 << 17
    counted_by = ("src", "sign")
    grouped_by = ("src", "app", "sign")
    listed = ("device", "port")
    expected_of = ("integrations",)

    def compare(self, statements: Table, memory: Memory) -> None:
        _compare(statements, memory)
        memory.counts[0].evicted = 0  # forgetting the oldest messages is how this table is meant to work

    def is_doubtful(self, case: Case) -> bool:
        return case["sign"] == _BY_ITSELF

    def sentence(self, case: Case) -> str:
        messages = f"{counted(case['events'], f'old {protocol(case).label} message')}"
        rest = f"to {case.hosts('dst')} again in {span(case)}."
        if case["sign"] == _BY_ITSELF:
            return f"{case.hosts('src')} sent {messages} of its own {rest}"
        who = case.hosts("src") if case["sign"] == _BY_ANOTHER_HOST else "A sender with another MAC or TTL"
        return f"{who} sent {messages} of {case.hosts('device', 'devices')} {rest}"

    def evidence(self, case: Case) -> dict[str, Any]:
        return {"protocol": protocol(case).name.lower(), "messages_replayed": case["events"]}


@kernel
def _compare(statements: Table, memory: Memory) -> None:
    """An entry for a sender counts its messages. One for a message holds that count as it then stood."""
    for report in statements:
        if report.said != Said.REPORT.value or report.marks & (DATED | TO_SUBSCRIBER) != DATED:
            continue
        channel = at_receiver(report.subject, report)
        message = recall(memory, mix(channel, report.content), report.tick, _FOREVER)
        if not message.number:
            message.origin, message.first_tick = at_sender(channel, report), report.tick
            note_sender(message, report)
            origin = recall(memory, message.origin, report.tick, _FOREVER)
            origin.number += 1
            message.number = origin.number
        elif (
            look_up(memory, message.origin).number - message.number >= _STALE_AFTER_MESSAGES
            and report.tick - message.first_tick >= _STALE_AFTER_TICKS
        ):
            if has_address(message, report):
                sign = _BY_ITSELF if has_path(message, report) else _ON_ANOTHER_PATH
            else:
                sign = _BY_ITSELF if is_renumbered(message, report) else _BY_ANOTHER_HOST
            accuse(memory, report, message, 1, sign)
