"""A second host uses a device's HL7 application name, DICOM AE title or MQTT topic while the device does.

Names move for good reasons: a new lease, a replaced device, a standby taking over. The owner then falls
silent, so a rival's claims are an alarm only once the owner has spoken again.
"""

from typing import Any

import polars as pl

from wardwatch.detectors.clinical.comparing import (
    HOST,
    ComparingDetector,
    Memory,
    accuse,
    at_receiver,
    has_address,
    is_renumbered,
    note_sender,
    recall,
)
from wardwatch.detectors.clinical.rare import protocol
from wardwatch.detectors.finding import Severity, Technique
from wardwatch.detectors.ledger import Case
from wardwatch.detectors.phrases import CHECK_WITH_STAFF, counted
from wardwatch.kernels import Int, Record, Table, inline, kernel, record, subroutine
from wardwatch.protocols.messages import App
from wardwatch.protocols.statements import NUMBERS, TO_SUBSCRIBER, Said
from wardwatch.wire import mix

_NAMES = {App.HL7: "HL7 application name", App.DICOM: "DICOM AE title", App.MQTT: "MQTT topic"}
_SECONDS_TO_OWN, _SECONDS_TO_OWN_TOPIC = 2, 10  # different seconds in which one host alone used the name
_OVERLAP_TICKS, _SLACK_TICKS, _KEPT_TICKS = 600, 10, 7 * 86_400
_NEWCOMER, _RIVAL, _NONE = range(3)


class Impostor(ComparingDetector):
    name = "impostor"
    kind = "spoofing"
    severity = Severity.HIGH
    technique = Technique("T1036", "Masquerading")
    advice = (
        "Find out what the second host is. If it is another device, give it a name of its own; if it is part of "
        "the same system, list it under integrations in the settings. Otherwise tell the ward that data filed "
        f"under this device may be false, or may have been taken. {CHECK_WITH_STAFF}"
    )
    entry = record(
        key="i8",
        tick="i8",
        **HOST,
        **dict.fromkeys(("seconds", "owner_tick", "longest_gap", "unit", "patient"), "i8"),
        **dict.fromkeys(
            ("rival_high", "rival_low", "rival_first_tick", "rival_tick", "rival_time", "rival_claims"), "i8"
        ),
        **dict.fromkeys(("many_patients", "is_another_unit", "contested", "shared"), "?"),
    )
    counted_by = ("src", "sign")
    grouped_by = ("src", "app", "sign")
    sums = ("claims",)
    listed = ("device", "port")
    expected_of = ("integrations",)

    def compare(self, statements: Table, memory: Memory) -> None:
        _compare(statements, memory)

    def weigh(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        return rows.with_columns(claims="weight")

    def is_doubtful(self, case: Case) -> bool:
        return case["sign"] == _NEWCOMER

    def sentence(self, case: Case) -> str:
        name, owner = _NAMES[protocol(case)], case.hosts("device", "devices")
        if case["sign"] == _NEWCOMER:
            return f"{case.hosts('src')} began to use the same {name} as {owner} toward {case.hosts('dst')}."
        return (
            f"{case.hosts('src')} used the {name} of {owner} toward {case.hosts('dst')} "
            f"{counted(case['claims'], 'time')}, while its owner was still using it."
        )

    def evidence(self, case: Case) -> dict[str, Any]:
        return {"protocol": protocol(case).name.lower(), "claims": case["claims"]}


@kernel
def _compare(statements: Table, memory: Memory) -> None:
    """Names are kept for each receiver, since an interface engine passes messages on under their first name."""
    for report in statements:
        if report.said != Said.REPORT.value or not report.subject or report.marks & TO_SUBSCRIBER:
            continue
        name, particular = at_receiver(report.subject, report), report.unit or report.patient
        if report.app == App.MQTT.value and not report.marks & NUMBERS:
            continue
        # Devices of one model may share a name, and then differ in their equipment id or their patient.
        sign = _claim(memory, mix(name, particular), report, _RIVAL) if particular else _NONE
        if report.app != App.MQTT.value:
            _claim(memory, name, report, _NONE if sign == _RIVAL else _NEWCOMER)


@subroutine
def _claim(memory: Memory, key: Int, report: Record, weakest_wanted: Int) -> Int:
    """Returns the sign that the report shows, and gives a verdict if that is strong enough."""
    name = recall(memory, key, report.tick, _KEPT_TICKS)
    if name.shared:
        return _NONE
    in_rhythm = report.tick - name.owner_tick <= 2 * name.longest_gap + _SLACK_TICKS
    if name.seconds and not (has_address(name, report) or is_renumbered(name, report)):
        if name.rival_claims and not in_rhythm and report.tick - name.rival_first_tick > _OVERLAP_TICKS:
            name.seconds = name.rival_claims = name.longest_gap = 0
        else:
            if not name.rival_claims and weakest_wanted == _NEWCOMER:
                accuse(memory, report, name, 1, _NEWCOMER)
            _note_rival(name, report)
            return _NEWCOMER
    overlaps = name.rival_claims > 0 and report.tick - name.rival_tick <= _OVERLAP_TICKS
    owned = name.seconds >= (_SECONDS_TO_OWN_TOPIC if report.app == App.MQTT.value else _SECONDS_TO_OWN)
    name.shared = overlaps and (name.is_another_unit or not owned)
    # An owner that comes back after a silence may be failing back. Associations have no rhythm to tell by.
    rivalled = overlaps and not name.shared and (in_rhythm or name.contested or report.app == App.DICOM.value)
    if rivalled and weakest_wanted != _NONE:
        verdict = accuse(memory, report, name, name.rival_claims, _RIVAL)
        verdict.src_high, verdict.src_low, verdict.time = name.rival_high, name.rival_low, name.rival_time
    _note_owner(name, report)
    return _RIVAL if rivalled else _NONE


@inline
def _note_owner(name: Record, report: Record) -> None:
    if name.seconds and not name.rival_claims:
        name.longest_gap = max(name.longest_gap, report.tick - name.owner_tick)
    name.contested = name.rival_claims > 0
    name.seconds += int(report.tick > name.owner_tick)
    name.many_patients |= name.patient != 0 and report.patient not in (0, name.patient)
    name.unit, name.patient = report.unit or name.unit, report.patient or name.patient
    name.owner_tick, name.rival_claims, name.is_another_unit = report.tick, 0, False
    note_sender(name, report)


@inline
def _note_rival(name: Record, report: Record) -> None:
    if name.unit and report.unit:
        name.is_another_unit |= report.unit != name.unit
    else:
        name.is_another_unit |= report.patient != name.patient and not name.many_patients
    if not name.rival_claims:
        name.rival_first_tick = report.tick
    name.rival_high, name.rival_low = report.src_high, report.src_low
    name.rival_tick, name.rival_time = report.tick, report.time
    name.rival_claims += 1
