"""HL7 version 2 over MLLP, one segment at a time. Device fields are those of the IHE PCD-01 profile."""

from wardwatch.kernels import Bytes, Int, Record, inline, subroutine
from wardwatch.protocols import vital_signs
from wardwatch.protocols.facts import begin_fact, is_from_collector, note_collector, tell_exposure, tell_role
from wardwatch.protocols.messages import (
    LOST,
    MAX_TEXT_BYTES,
    NEED_MORE,
    Exposure,
    Fact,
    Outbox,
    Role,
    write_byte,
)
from wardwatch.protocols.statements import DATED, Said, state
from wardwatch.protocols.words import (
    UNKNOWN,
    contains,
    decimal,
    is_digit,
    is_letter,
    meaning,
    search,
    trim,
    vocabulary,
)
from wardwatch.wire import be32, find, literal, mix, mix_bytes, spells, u8

_START_BLOCK, _END_BLOCK, _RETURN, _NEWLINE = b"\x0b\x1c\r\n"
_PLUS, _MINUS, _POINT, _QUOTE = b'+-."'
_NO_RESULT = tuple(b"XDW")  # none could be had; deleted; wrong
_DELIMITERS = literal(b"FSRET")  # as escape sequences name them, in the order of MSH-1 and MSH-2
_FIELD, _COMPONENT, _REPETITION, _ESCAPE = range(4)
_MSH, _PID, _OBX, _PRT = (int.from_bytes(name) for name in (b"MSH", b"PID", b"OBX", b"PRT"))
_FHS, _BHS, _BTS, _FTS = (int.from_bytes(name) for name in (b"FHS", b"BHS", b"BTS", b"FTS"))  # around a batch
_BYTES_READ = 2048  # of one segment; the rest is most often an embedded document or waveform
# A side's phase is a set of these.
_IN_MESSAGE, _IN_LONG_SEGMENT, _OWN, _ROLE_STATED = 1, 2, 4, 8

_ACKNOWLEDGEMENT, _RESULT = range(2)
_TYPES = vocabulary({"ack": _ACKNOWLEDGEMENT, "oru oul opu": _RESULT})
_DEVICE_FIELDS = vocabulary({"531969 67880": Fact.MODEL, "531970": Fact.MAKER})
_DEVICE, _PUMP, _VENTILATOR, _MONITOR = map(literal, (b"mdc_dev_", b"_pump", b"_vent", b"_mon_"))
_EUI_64, _MAKER_IS, _MODEL_IS = map(literal, (b"eui-64", b"manufacturer=", b"model="))


@inline
def recognises(data: Bytes) -> bool:
    line = data[1:] if u8(data, 0) == _START_BLOCK else data
    return _declares_delimiters(line) and be32(line, 0) >> 8 in (_MSH, _FHS, _BHS)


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
        if _declares_delimiters(data[:end]) and be32(data, 0) >> 8 == _MSH:
            _end_message(side, outbox)  # for senders that leave out the MLLP frame
            _read_header(data[:end], side, outbox)
        elif side.phase & _IN_MESSAGE and end > 3 and u8(data, 3) == _delimiter(side, _FIELD):
            _read_segment(data[:end], side, outbox)
    side.phase = side.phase | _IN_LONG_SEGMENT if end == most else side.phase & (0xFF ^ _IN_LONG_SEGMENT)
    return end + (end < most and u8(data, end) in (_RETURN, _NEWLINE))


@inline
def _declares_delimiters(line: Bytes) -> bool:
    return len(line) >= 8 and _is_mark(u8(line, 3)) and _is_mark(u8(line, 4)) and u8(line, 3) != u8(line, 4)


@inline
def _is_mark(byte: Int) -> bool:
    return 0x20 < byte < 0x7F and not is_letter(byte) and not is_digit(byte)


@inline
def _delimiter(side: Record, which: Int) -> Int:
    """A side's `left` holds those that its message declares, a byte each."""
    return side.left >> 8 * which & 0xFF


@subroutine
def _field(line: Bytes, at: Int, ahead: Int, side: Record) -> tuple[Int, Int, Int]:
    """The field that lies `ahead` separators on from here: its start, its first component's end, and its end."""
    separator = u8(line, 3)
    for _ in range(ahead):
        at = min(find(line, separator, at) + 1, len(line))
    end = find(line, separator, at)
    if end - at == 2 and u8(line, at) == u8(line, at + 1) == _QUOTE:  # the null value
        return end, end, end
    first_end = find(line[:end], _delimiter(side, _COMPONENT), at)
    return at, find(line[:first_end], _delimiter(side, _REPETITION), at), end


@subroutine
def _tell(fact: Int, text: Bytes, side: Record, outbox: Outbox) -> None:
    """With delimiters in place of their escape sequences."""
    start, end = trim(text[:MAX_TEXT_BYTES])
    text, escape = text[start:end], _delimiter(side, _ESCAPE)
    at = 0 if begin_fact(outbox, fact, text, 0) else len(text)
    while at < len(text):
        byte = u8(text, at)
        if byte == escape and at + 2 < len(text) and u8(text, at + 2) == escape:
            which = find(_DELIMITERS, u8(text, at + 1), 0)
            if which < len(_DELIMITERS):
                byte, at = _delimiter(side, which), at + 2
        write_byte(outbox, byte)
        at += 1


@subroutine
def _read_header(line: Bytes, side: Record, outbox: Outbox) -> None:
    cursor, side.left = outbox.cursor[0], 0
    for which in range(min(len(_DELIMITERS), find(line, u8(line, 3), 4) - 3)):
        side.left |= u8(line, 3 + which) << 8 * which
    application, name_end, application_end = _field(line, 0, 2, side)
    facility_end = _field(line, application_end, 1, side)[2]
    time, _, time_end = _field(line, facility_end, 3, side)
    kind, kind_end, _ = _field(line, time_end, 2, side)
    control, _, control_end = _field(line, kind_end, 1, side)
    kind = meaning(line[kind:kind_end], _TYPES)
    collector = is_from_collector(outbox)
    if control_end == len(line) and control == control_end:
        return  # too few fields for a header, so there is no telling what they hold
    if kind == _ACKNOWLEDGEMENT or not collector:
        _tell(Fact.APPLICATION.value, line[application:name_end], side, outbox)
        if contains(line[name_end:application_end], _EUI_64):
            _tell(Fact.UDI.value, line[name_end + 1 : _field(line, name_end + 1, 0, side)[1]], side, outbox)
    if kind == _ACKNOWLEDGEMENT:
        if collector:
            tell_role(outbox, Role.INTERFACE_ENGINE.value)
        return
    if kind == _RESULT and cursor.receiver != cursor.sender:
        note_collector(outbox, cursor.receiver)
    side.phase = _IN_MESSAGE | (0 if collector else _OWN)
    side.marks = DATED if time_end > time else 0
    side.name = mix_bytes(cursor.secret, line[application:facility_end]) if name_end > application else 0
    side.identity = mix_bytes(mix_bytes(cursor.secret, line[time:time_end]), line[control:control_end])
    side.content = mix_bytes(cursor.secret, line)
    side.unit = side.patient = 0


@subroutine
def _read_segment(line: Bytes, side: Record, outbox: Outbox) -> None:
    name = be32(line, 0) >> 8
    if name in (_BTS, _FTS):
        _end_message(side, outbox)
        return
    side.content = mix_bytes(side.content, line)
    if name == _PID:
        start, end, _ = _field(line, 0, 3, side)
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
    number_end = _field(line, 0, 1, side)[2]
    code, code_end, name_end = _field(line, number_end, 2, side)
    value, first_end, value_end = _field(line, name_end, 2, side)
    units, units_end, _ = _field(line, value_end, 1, side)
    status, _, status_end = _field(line, units_end, 5, side)
    negative = value < value_end and u8(line, value) == _MINUS
    digits = value + (negative or (value < value_end and u8(line, value) == _PLUS))
    amount, step, amount_end = decimal(line, digits)
    sign = UNKNOWN
    ends_in_point = amount_end == value_end - 1 and u8(line, amount_end) == _POINT
    if amount_end > digits and (amount_end == value_end or ends_in_point):
        subject = mix_bytes(mix_bytes(side.identity, line[:number_end]), line[code:code_end])
        subject = mix_bytes(mix_bytes(subject, line[name_end:value]), line[units:units_end])
        subject = mix(subject, side.patient)
        disguise = mix(outbox.cursor[0].secret, subject) >> 2
        reading = state(
            outbox, Said.READING, subject, disguise + (-amount if negative else amount), side.marks & DATED
        )
        reading.unit = step if amount % 1000 else 1000  # 72.0 may have been rounded to a whole number
        sign = meaning(line[code:code_end], vital_signs.SIGNS)
        if sign != UNKNOWN and not negative and not (status < status_end and u8(line, status) in _NO_RESULT):
            side.marks |= vital_signs.marks_of(sign, amount)
            tell_exposure(outbox, Exposure.PATIENT_DATA)
    if side.phase & _OWN:
        if spells(line, code_end + 1, _DEVICE):
            side.phase |= _ROLE_STATED
            _tell_device_type(line[code_end:name_end], outbox)
        elif sign == vital_signs.HEART_RATE and not side.phase & _ROLE_STATED:
            tell_role(outbox, Role.MONITOR.value)
        elif sign == UNKNOWN:
            _tell_make(meaning(line[code:code_end], _DEVICE_FIELDS), line[value:first_end], side, outbox)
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
def _tell_make(fact: Int, text: Bytes, side: Record, outbox: Outbox) -> None:
    if fact == UNKNOWN:
        return
    if spells(text, 0, _MAKER_IS):
        model = search(text, _MODEL_IS)
        _tell(Fact.MAKER.value, text[len(_MAKER_IS) : model], side, outbox)
        text = text[model + len(_MODEL_IS) :]
    _tell(fact, text, side, outbox)


@subroutine
def _read_equipment(line: Bytes, at: Int, ahead: Int, side: Record, outbox: Outbox) -> None:
    """A message's first identifier is the device's own; later ones are of its modules."""
    if side.unit:
        return
    start, end, _ = _field(line, at, ahead, side)
    if end > start:
        side.unit = mix_bytes(outbox.cursor[0].secret, line[start:end])
        if side.phase & _OWN:
            _tell(Fact.UDI.value, line[start:end], side, outbox)


@subroutine
def _end_message(side: Record, outbox: Outbox) -> None:
    if side.phase & _IN_MESSAGE:
        report = state(outbox, Said.REPORT, side.name, side.content, side.marks)
        report.unit, report.patient = side.unit, side.patient
    side.phase = LOST
