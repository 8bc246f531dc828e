"""HTTP/1 (RFC 9112), and what it carries on a ward: FHIR and SDC. No URL is passed on, nor any part of one."""

from wardwatch.kernels import Bytes, Int, Record, inline, subroutine
from wardwatch.protocols import descriptions
from wardwatch.protocols.facts import tell_exposure, tell_fact
from wardwatch.protocols.messages import LOST, NEED_MORE, App, Exposure, Fact, Outbox
from wardwatch.protocols.words import UNKNOWN, contains, decimal, is_digit, is_letter, meaning, vocabulary
from wardwatch.wire import find, literal, lower, spells, u8

_IN_HEADERS, _IN_LONG_HEADER, _AT_BODY, _AT_CHUNK = range(1, 5)
# A side's marks.
_RESPONSE, _CHUNKED, _READABLE, _ENCODED, _ABOUT_PATIENT = 1, 2, 4, 8, 16
_LINE_BYTES_READ, _BODY_BYTES_READ = 2048, 8192
_NEWLINE, _SPACE, _COLON, _SLASH = b"\n :/"

_METHODS = vocabulary({"get post put delete head options patch notify subscribe unsubscribe": 0})
_LENGTH, _TRANSFER, _TYPE, _ACCEPT, _ENCODING, _AUTHORIZATION, _SOFTWARE = range(7)
_HEADERS = vocabulary(
    {
        "content-length": _LENGTH,
        "transfer-encoding": _TRANSFER,
        "content-type": _TYPE,
        "accept": _ACCEPT,
        "content-encoding": _ENCODING,
        "authorization proxy-authorization": _AUTHORIZATION,
        "user-agent server": _SOFTWARE,
    }
)
_PATIENT_RESOURCES = vocabulary(
    {
        "Patient Observation Encounter Condition Procedure DiagnosticReport ImagingStudy ServiceRequest": 0,
        "MedicationRequest MedicationAdministration AllergyIntolerance Immunization DocumentReference": 0,
        "CapabilityStatement": 1,
    }
)
_VERSION, _FHIR, _FHIR_BASE, _FHIR_XML = map(literal, (b"http/1.", b"fhir", b"/fhir", b"hl7.org/fhir"))
_XML, _JSON, _RESOURCE_TYPE = map(literal, (b"xml", b"json", b'"resourceType"'.lower()))
_BASIC, _BEARER = literal(b"basic "), literal(b"bearer ")


@subroutine
def recognises(data: Bytes) -> bool:
    if spells(data, 0, _VERSION):
        return True
    end = find(data[:12], _SPACE, 0)
    if end + 1 >= len(data) or not 0x41 <= u8(data, 0) <= 0x5A or meaning(data[:end], _METHODS) == UNKNOWN:
        return False
    return u8(data, end + 1) == _SLASH or spells(data, end + 1, _VERSION[:4])


@subroutine
def parse(data: Bytes, side: Record, talk: Record, outbox: Outbox) -> Int:
    if side.phase == _AT_BODY:
        return _read_body(data, side, talk, outbox)
    if side.phase == LOST and len(data) >= 16 and not recognises(data):
        return len(data)  # inside a body whose length we do not know
    end = find(data[:_LINE_BYTES_READ], _NEWLINE, 0)
    if end == len(data) < _LINE_BYTES_READ:
        return NEED_MORE
    line, whole = data[:end], end < _LINE_BYTES_READ
    if side.phase == LOST:
        if recognises(line):
            _read_start(line, side, talk)
    elif side.phase == _AT_CHUNK:
        if end > 1:  # not the line break that ends a chunk
            side.left = _hexadecimal(line)
            side.phase = _AT_BODY if side.left else LOST
    elif side.phase == _IN_HEADERS and end <= 1:
        side.phase = _AT_CHUNK if side.marks & _CHUNKED else _AT_BODY if side.left else LOST
        if side.marks & _ABOUT_PATIENT and talk.app == App.FHIR.value:
            tell_exposure(outbox, Exposure.PATIENT_DATA)
    elif side.phase == _IN_HEADERS:
        _read_header(line, side, talk, outbox)
    if side.phase in (_IN_HEADERS, _IN_LONG_HEADER):
        side.phase = _IN_HEADERS if whole else _IN_LONG_HEADER
    return end + whole


@subroutine
def _read_start(line: Bytes, side: Record, talk: Record) -> None:
    side.phase, side.left, side.marks = _IN_HEADERS, 0, _RESPONSE
    if not spells(line, 0, _VERSION):
        side.marks = _ABOUT_PATIENT if _names_patient_resource(line) else 0
        if side.marks and contains(line, _FHIR_BASE):
            talk.app = App.FHIR.value


@subroutine
def _read_header(line: Bytes, side: Record, talk: Record, outbox: Outbox) -> None:
    at = find(line, _COLON, 0)
    header = meaning(line[:at], _HEADERS)
    at += 1
    while at < len(line) and u8(line, at) == _SPACE:
        at += 1
    value = line[at:]
    if header == _LENGTH:
        side.left = decimal(line, at)[0] // 1000
    elif header == _TRANSFER:
        side.marks |= _CHUNKED
    elif header == _ENCODING:
        side.marks |= _ENCODED
    elif header in (_TYPE, _ACCEPT):
        if contains(value, _FHIR):
            talk.app = App.FHIR.value
        if header == _TYPE and (contains(value, _XML) or contains(value, _JSON)):
            side.marks |= _READABLE
    elif header == _AUTHORIZATION and (spells(value, 0, _BASIC) or spells(value, 0, _BEARER)):
        tell_exposure(outbox, Exposure.PASSWORD)
    elif header == _SOFTWARE:  # only the first product: comments may hold anything
        tell_fact(outbox, Fact.APPLICATION.value, value[: find(value, _SPACE, 0)], 0)


@subroutine
def _read_body(data: Bytes, side: Record, talk: Record, outbox: Outbox) -> Int:
    """Reads the start of a body or of its first chunk, and skips the rest."""
    if side.marks & (_READABLE | _ENCODED) == _READABLE:
        if len(data) < min(side.left, _BODY_BYTES_READ):
            return NEED_MORE
        start = data[: min(side.left, _BODY_BYTES_READ)]
        if u8(start, 0) == 0x3C and descriptions.parse_body(start, side.marks & _RESPONSE != 0, outbox):
            talk.app = App.SDC.value
        elif contains(start[:256], _RESOURCE_TYPE) or contains(start[:256], _FHIR_XML):
            talk.app = App.FHIR.value
            if _names_patient_resource(start):
                tell_exposure(outbox, Exposure.PATIENT_DATA)
        side.marks ^= _READABLE
    side.phase = _AT_CHUNK if side.marks & _CHUNKED else LOST
    return side.left


@subroutine
def _names_patient_resource(text: Bytes) -> bool:
    """The statement of what a server can do names every resource, and holds nobody's data."""
    start = 0
    for at in range(len(text)):
        if not is_letter(u8(text, at)):
            if at > start and u8(text, start) <= 0x5A:
                kind = meaning(text[start:at], _PATIENT_RESOURCES)
                if kind != UNKNOWN:
                    return kind == 0
            start = at + 1
    return False


@inline
def _hexadecimal(line: Bytes) -> Int:
    number = 0
    for at in range(min(len(line), 8)):
        byte = lower(u8(line, at))
        if not (is_digit(byte) or 0x61 <= byte <= 0x66):
            break
        number = 16 * number + (byte - 0x30 if is_digit(byte) else byte - 0x57)
    return number
