"""A relay takes in an HL7 or MQTT reading, and sends it on over another connection with another value."""

from typing import Any

from wardwatch.addresses import mac_text
from wardwatch.capture.packets import NO_MAC
from wardwatch.detectors.clinical import tampering
from wardwatch.detectors.clinical.comparing import (
    HOST,
    ComparingDetector,
    Memory,
    accuse,
    at_receiver,
    at_sender,
    has_address,
    look_up,
    note_sender,
    recall,
)
from wardwatch.detectors.clinical.rare import protocol
from wardwatch.detectors.finding import Severity
from wardwatch.detectors.ledger import Case
from wardwatch.detectors.phrases import all_of, counted, hosts_filter, span
from wardwatch.kernels import Int, Record, Table, inline, kernel, record
from wardwatch.protocols.messages import App
from wardwatch.protocols.statements import DATED, NUMBERS, RETAINED, Said
from wardwatch.wire import mix

_HL7_TICKS, _MQTT_TICKS = 10, 2  # within which a relay forwards; MQTT has only the time to pair messages by
_CERTAIN = 3  # the weight of a reading that its message's time and control id single out


class AlteredReadings(ComparingDetector):
    name = "altered-readings"
    kind = "tampering"
    severity = Severity.CRITICAL
    technique = tampering.MANIPULATION
    advice = tampering.advice(
        "Then ask who runs the relay. If it is meant to change values, list it under integrations in the settings."
    )
    entry = record(
        key="i8", tick="i8", **HOST, next_mac="i8", port="u2", content="i8", unit="i8", settled="?"
    )
    slots = 1 << 17
    counted_by = ("src",)
    grouped_by = ("src", "app", "sign")  # whether the relay is transparent
    listed = ("device", "src_mac")
    expected_of = ("integrations",)

    def compare(self, statements: Table, memory: Memory) -> None:
        _compare(statements, memory)

    def sentence(self, case: Case) -> str:
        relay = mac_text(case.values["src_mac"].top[0]) if case["sign"] else case.hosts("src")
        return (
            f"{relay} changed {counted(case['events'], f'{protocol(case).label} reading')} from "
            f"{case.hosts('device', 'devices')} on the way to {case.hosts('dst')}, in {span(case)}."
        )

    def evidence(self, case: Case) -> dict[str, Any]:
        return {"protocol": protocol(case).name.lower(), "readings_changed": case["events"]}

    def packet_filter(self, case: Case) -> str:
        return all_of(hosts_filter(case, "src", "addr"), "tcp.len > 0")


@kernel
def _compare(statements: Table, memory: Memory) -> None:
    """An entry holds what a host was last given under a subject, and by whom."""
    for statement in statements:
        if statement.said == Said.READING.value:
            _compare_reading(statement, memory)
        elif statement.app == App.MQTT.value and statement.marks & NUMBERS:
            _compare_publication(statement, memory)


@inline
def _compare_reading(reading: Record, memory: Memory) -> None:
    given = _given(memory, reading.subject, reading)
    beyond_rounding = abs(reading.content - given.content) >= max(reading.unit, given.unit)
    if _is_passed_on(given, reading, _HL7_TICKS) and beyond_rounding:
        accuse(
            memory, reading, given, _CERTAIN if reading.marks & DATED else 1, int(has_address(given, reading))
        )
    if has_address(given, reading):
        return
    held = recall(memory, at_receiver(reading.subject, reading), reading.tick, _HL7_TICKS)
    # A sender that reuses its ids leaves no way to tell which reading is being forwarded.
    held.settled |= held.unit != 0 and held.content != reading.content
    _hold(held, reading)


@inline
def _compare_publication(publication: Record, memory: Memory) -> None:
    """A payload that nobody gave the relay goes out, in place of one of the same form that never does."""
    given, payload = (
        _given(memory, publication.subject, publication),
        mix(publication.subject, publication.content),
    )
    if _is_passed_on(given, publication, _MQTT_TICKS):
        if given.content == publication.content:
            given.settled = True
        elif (
            given.unit == publication.unit
            and not publication.marks & RETAINED
            and not _given(memory, payload, publication).key
        ):
            given.settled = True
            accuse(memory, publication, given, 1, int(has_address(given, publication)))
    if has_address(given, publication):  # what a transparent proxy sends must not displace what it was given
        return
    _hold(recall(memory, at_receiver(payload, publication), publication.tick, _MQTT_TICKS), publication)
    held = recall(memory, at_receiver(publication.subject, publication), publication.tick, _MQTT_TICKS)
    held.settled = False
    _hold(held, publication)


@inline
def _given(memory: Memory, digest: Int, statement: Record) -> Record:
    """What the sender had received. A transparent proxy sends under the device's address, and is known by its MAC."""
    intercepted = look_up(memory, at_receiver(digest, statement))
    if (
        has_address(intercepted, statement)
        and intercepted.port != statement.src_port
        and intercepted.next_mac == statement.src_mac != NO_MAC
    ):
        return intercepted
    return look_up(memory, at_sender(digest, statement))


@inline
def _is_passed_on(given: Record, statement: Record, within_ticks: int) -> bool:
    goes_back = given.high == statement.dst_high and given.low == statement.dst_low
    return (
        given.key != 0 and not given.settled and statement.tick - given.tick <= within_ticks and not goes_back
    )


@inline
def _hold(entry: Record, statement: Record) -> None:
    entry.content, entry.unit = statement.content, statement.unit
    entry.next_mac, entry.port = statement.dst_mac, statement.src_port
    note_sender(entry, statement)
