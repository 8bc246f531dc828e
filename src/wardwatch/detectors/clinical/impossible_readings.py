"""Vital signs that no body can have, from a device whose packets have just begun to come another way.

Neither half is an alarm: sensors misread, and networks reroute.
"""

from typing import Any

from wardwatch.capture.packets import SECOND
from wardwatch.detectors.clinical import tampering
from wardwatch.detectors.clinical.comparing import (
    HOST,
    ComparingDetector,
    Memory,
    accuse,
    at_receiver,
    at_sender,
    has_path,
    note_sender,
    recall,
)
from wardwatch.detectors.clinical.rare import protocol
from wardwatch.detectors.finding import Severity
from wardwatch.detectors.ledger import Case
from wardwatch.detectors.phrases import counted, span
from wardwatch.kernels import Record, Table, inline, kernel, record
from wardwatch.protocols.statements import IMPOSSIBLE, VITAL_SIGNS

_MAC, _TTL, _DELAY = range(3)
_CHANGES = {_MAC: "come from another MAC", _TTL: "come with another TTL", _DELAY: "come late"}
_REPORTS_TO_KNOW_PATH, _REPORTS_TO_KNOW_RHYTHM = 2, 8
_NEW_PATH_TICKS, _LATE_TICKS, _KEPT_TICKS = 3600, 60, 86_400
_LEAST_DELAY, _JITTERS = SECOND // 50, 8
_SMOOTHING = 8


class ImpossibleReadings(ComparingDetector):
    name = "impossible-readings"
    kind = "tampering"
    severity = Severity.HIGH
    technique = tampering.MANIPULATION
    advice = tampering.advice(
        "Then find out what changed on the network between the device and its receiver."
    )
    entry = record(
        key="i8",
        tick="i8",
        **HOST,
        **dict.fromkeys(("reports", "moved_tick", "late_tick", "time", "period", "jitter"), "i8"),
        misreads="?",
    )
    counted_by = ("src",)
    grouped_by = ("src", "app")
    listed = ("device", "port", "sign")

    def compare(self, statements: Table, memory: Memory) -> None:
        _compare(statements, memory)

    def sentence(self, case: Case) -> str:
        return (
            f"{counted(case['events'], f'{protocol(case).label} message')} from {case.hosts('src')} held impossible "
            f"vital signs in {span(case)}, just as its packets began to {_CHANGES[case.values['sign'].top[0]]}."
        )

    def evidence(self, case: Case) -> dict[str, Any]:
        return {
            "protocol": protocol(case).name.lower(),
            "impossible_messages": case["events"],
            "changed": [("mac", "ttl", "delay")[sign] for sign in case.values["sign"].top],
        }


@kernel
def _compare(statements: Table, memory: Memory) -> None:
    """An entry holds the usual path and rhythm of one sender's vital signs to one receiver."""
    for report in statements:
        if not report.marks & VITAL_SIGNS:
            continue
        usual = recall(memory, at_receiver(at_sender(1, report), report), report.tick, _KEPT_TICKS)
        if usual.reports < _REPORTS_TO_KNOW_PATH or (
            usual.moved_tick and report.tick - usual.moved_tick > _NEW_PATH_TICKS
        ):
            note_sender(usual, report)
        moved = not has_path(usual, report)
        usual.moved_tick = (usual.moved_tick or report.tick) if moved else 0
        _follow_rhythm(usual, report)
        if report.marks & IMPOSSIBLE and not usual.misreads:
            if moved:
                accuse(memory, report, usual, 2, _MAC if usual.mac != report.src_mac else _TTL)
            elif usual.late_tick and report.tick - usual.late_tick <= _LATE_TICKS:
                accuse(memory, report, usual, 1, _DELAY)
            else:
                usual.misreads = True  # it does this by itself, so from now on it proves nothing


@inline
def _follow_rhythm(usual: Record, report: Record) -> None:
    """A relay that steps in makes one gap between messages longer. A missed message makes it much longer."""
    gap = report.time - usual.time
    if usual.reports == 1:
        usual.period = gap
    elif usual.reports:
        lateness = gap - usual.period
        known = usual.reports >= _REPORTS_TO_KNOW_RHYTHM
        if known and max(_LEAST_DELAY, _JITTERS * usual.jitter) < lateness < usual.period // 2:
            usual.late_tick = report.tick
        usual.period += lateness // _SMOOTHING
        usual.jitter += (abs(lateness) - usual.jitter) // min(usual.reports - 1, _SMOOTHING)
    usual.time = report.time
    usual.reports += 1
