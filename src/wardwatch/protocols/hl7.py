"""HL7 version 2 over MLLP, one segment at a time. Device fields are those of the IHE PCD-01 profile."""

from wardwatch.kernels import Bytes, Int, Record, inline, subroutine
from wardwatch.protocols import vital_signs
from wardwatch.protocols.facts import is_from_collector, note_collector, tell_exposure, tell_fact, tell_role
from wardwatch.protocols.messages import LOST, NEED_MORE, Exposure, Fact, Outbox, Role
from wardwatch.protocols.statements import DATED, Said, state
from wardwatch.protocols.words import (
    UNKNOWN,
    contains,
    decimal,
    is_digit,
    is_letter,
    meaning,
    search,
    vocabulary,
)
from wardwatch.wire import be32, find, literal, mix, mix_bytes, spells, u8

_START_BLOCK, _END_BLOCK, _RETURN, _NEWLINE, _CARET, _TILDE, _MINUS, _NO_RESULT = b"\x0b\x1c\r\n^~-X"
_MSH, _PID, _OBX, _PRT = (int.from_bytes(name) for name in (b"MSH", b"PID", b"OBX", b"PRT"))
_BYTES_READ = 2048  # of one segment; the rest is most often an embedded document or waveform
# A side's phase is a set of these.
_IN_MESSAGE, _IN_LONG_SEGMENT, _OWN, _ROLE_STATED = 1, 2, 4, 8

_ACKNOWLEDGEMENT, _RESULT = range(2)
_TYPES = vocabulary({"ack": _ACKNOWLEDGEMENT, "oru": _RESULT})
_DEVICE_FIELDS = vocabulary({"531969 67880": Fact.MODEL, "531970": Fact.MAKER})
_DEVICE, _PUMP, _VENTILATOR, _MONITOR = map(literal, (b"mdc_dev_", b"_pump", b"_vent", b"_mon_"))
_EUI_64, _MAKER_IS, _MODEL_IS = map(literal, (b"eui-64", b"manufacturer=", b"model="))


@inline
def recognises(data: Bytes) -> bool:
    return _is_header(data[1:] if u8(data, 0) == _START_BLOCK else data)


@subroutine
def parse(data: Bytes, side: Record, outbox: Outbox) -> Int:
    if u8(data, 0) in (_START_BLOCK, _END_BLOCK):
        if u8(data, 0) == _END_BLOCK:
            _end_message(side, outbox)
        side.phase = LOST
        return 1
    end, most = 0, min(len(data), _BYTES_READ)
    while end < most and u8(data, end) not in (_RETURN, _NEWLINE, _START_BLOCK, _END_BLOCK):
        end += 1
    if not side.phase & _IN_LONG_SEGMENT:
        if end == most < _BYTES_READ:
            return NEED_MORE
        if _is_header(data[:end]):
            _end_message(side, outbox)  # for senders that leave out the MLLP frame
            _read_header(data[:end], side, outbox)
        elif side.phase & _IN_MESSAGE and end > 4 and u8(data, 3) == side.code:
            _read_segment(data[:end], side, outbox)
    side.phase = side.phase | _IN_LONG_SEGMENT if end == most else side.phase & (0xFF ^ _IN_LONG_SEGMENT)
    return end + (end < most and u8(data, end) in (_RETURN, _NEWLINE))


@inline
def _is_header(line: Bytes) -> bool:
    if len(line) < 8 or be32(line, 0) >> 8 != _MSH or u8(line, 4) != _CARET:
        return False
    return 0x20 < u8(line, 3) < 0x7F and not is_letter(u8(line, 3)) and not is_digit(u8(line, 3))


@subroutine
def _field(line: Bytes, at: Int, ahead: Int) -> tuple[Int, Int, Int]:
    """The field that lies `ahead` separators on from here: its start, its first component's end, and its end."""
    separator = u8(line, 3)
    for _ in range(ahead):
        at = min(find(line, separator, at) + 1, len(line))
    end = find(line, separator, at)
    return at, min(find(line[:end], _CARET, at), find(line[:end], _TILDE, at)), end


@subroutine
def _read_header(line: Bytes, side: Record, outbox: Outbox) -> None:
    cursor = outbox.cursor[0]
    application, name_end, application_end = _field(line, 0, 2)
    facility_end = _field(line, application_end, 1)[2]
    time, _, time_end = _field(line, facility_end, 3)
    kind, kind_end, _ = _field(line, time_end, 2)
    control, _, control_end = _field(line, kind_end, 1)
    kind = meaning(line[kind:kind_end], _TYPES)
    collector = is_from_collector(outbox)
    if control_end == len(line) and control == control_end:
        return  # too few fields for a header, so there is no telling what they hold
    if kind == _ACKNOWLEDGEMENT or not collector:
        tell_fact(outbox, Fact.APPLICATION.value, line[application:name_end], 0)
        if contains(line[name_end:application_end], _EUI_64):
            tell_fact(outbox, Fact.UDI.value, line[name_end + 1 : _field(line, name_end + 1, 0)[1]], 0)
    if kind == _ACKNOWLEDGEMENT:
        if collector:
            tell_role(outbox, Role.INTERFACE_ENGINE.value)
        return
    if kind == _RESULT and cursor.receiver != cursor.sender:
        note_collector(outbox, cursor.receiver)
    side.phase, side.code = _IN_MESSAGE | (0 if collector else _OWN), u8(line, 3)
    side.marks = DATED if time_end > time else 0
    side.name = mix_bytes(cursor.secret, line[application:facility_end]) if name_end > application else 0
    side.identity = mix_bytes(mix_bytes(cursor.secret, line[time:time_end]), line[control:control_end])
    side.content = mix_bytes(cursor.secret, line)
    side.unit = side.patient = 0


@subroutine
def _read_segment(line: Bytes, side: Record, outbox: Outbox) -> None:
    side.content = mix_bytes(side.content, line)
    name = be32(line, 0) >> 8
    if name == _PID:
        start, end, _ = _field(line, 0, 3)
        side.patient = mix_bytes(outbox.cursor[0].secret, line[start:end]) if end > start else 0
        tell_exposure(outbox, Exposure.PATIENT_DATA)
    elif name == _OBX:
        _read_equipment(line, _read_observation(line, side, outbox), 7, side, outbox)  # OBX-18
    elif name == _PRT:
        _read_equipment(line, 0, 10, side, outbox)
        _read_equipment(line, 0, 16, side, outbox)


@subroutine
def _read_observation(line: Bytes, side: Record, outbox: Outbox) -> Int:
    """Returns where OBX-11 ends."""
    number_end = _field(line, 0, 1)[2]
    code, code_end, name_end = _field(line, number_end, 2)
    value, first_end, value_end = _field(line, name_end, 2)
    units, units_end, _ = _field(line, value_end, 1)
    status, _, status_end = _field(line, units_end, 5)
    negative = value < value_end and u8(line, value) == _MINUS
    amount, step, amount_end = decimal(line, value + negative)
    sign = UNKNOWN
    if amount_end == value_end > value + negative:
        subject = mix_bytes(mix_bytes(side.identity, line[:number_end]), line[code:code_end])
        subject = mix_bytes(mix_bytes(subject, line[name_end:value]), line[units:units_end])
        subject = mix(subject, side.patient)
        disguise = mix(outbox.cursor[0].secret, subject) >> 2
        reading = state(
            outbox, Said.READING, subject, disguise + (-amount if negative else amount), side.marks & DATED
        )
        reading.unit = step if amount % 1000 else 1000  # 72.0 may have been rounded to a whole number
        sign = meaning(line[code:code_end], vital_signs.SIGNS)
        if sign != UNKNOWN and not negative and not (status < status_end and u8(line, status) == _NO_RESULT):
            side.marks |= vital_signs.marks_of(sign, amount)
            tell_exposure(outbox, Exposure.PATIENT_DATA)
    if side.phase & _OWN:
        if spells(line, code_end + 1, _DEVICE):
            side.phase |= _ROLE_STATED
            _tell_device_type(line[code_end:name_end], outbox)
        elif sign == vital_signs.HEART_RATE and not side.phase & _ROLE_STATED:
            tell_role(outbox, Role.MONITOR.value)
        elif sign == UNKNOWN:
            _tell_make(meaning(line[code:code_end], _DEVICE_FIELDS), line[value:first_end], outbox)
    return status_end


@subroutine
def _tell_device_type(name: Bytes, outbox: Outbox) -> None:
    role = Role.MEDICAL_DEVICE.value
    if contains(name, _PUMP):
        role = Role.PUMP.value
    elif contains(name, _VENTILATOR):
        role = Role.VENTILATOR.value
    elif contains(name, _MONITOR):
        role = Role.MONITOR.value
    tell_role(outbox, role)


@subroutine
def _tell_make(fact: Int, text: Bytes, outbox: Outbox) -> None:
    if fact == UNKNOWN:
        return
    if spells(text, 0, _MAKER_IS):
        model = search(text, _MODEL_IS)
        tell_fact(outbox, Fact.MAKER.value, text[len(_MAKER_IS) : model], 0)
        text = text[model + len(_MODEL_IS) :]
    tell_fact(outbox, fact, text, 0)


@subroutine
def _read_equipment(line: Bytes, at: Int, ahead: Int, side: Record, outbox: Outbox) -> None:
    """A message's first identifier is the device's own; later ones are of its modules."""
    if side.unit:
        return
    start, end, _ = _field(line, at, ahead)
    if end > start:
        side.unit = mix_bytes(outbox.cursor[0].secret, line[start:end])
        if side.phase & _OWN:
            tell_fact(outbox, Fact.UDI.value, line[start:end], 0)


@subroutine
def _end_message(side: Record, outbox: Outbox) -> None:
    if side.phase & _IN_MESSAGE:
        report = state(outbox, Said.REPORT, side.name, side.content, side.marks)
        report.unit, report.patient = side.unit, side.patient
    side.phase = LOST
