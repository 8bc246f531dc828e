"""DICOM commands (PS3.7) and the few elements (PS3.5, PS3.6) that are read from their data sets."""

from wardwatch.kernels import Bytes, Int, Record, inline, subroutine
from wardwatch.protocols.facts import is_from_collector, note_collector, tell_exposure, tell_fact, tell_role
from wardwatch.protocols.messages import Exposure, Fact, Kind, Outbox, Role, emit
from wardwatch.protocols.words import UNKNOWN, decimal, is_digit, is_letter, meaning, vocabulary
from wardwatch.wire import find, le16, le32, literal, mix_bytes, spells, u8

STATE = {"dicom_own_image": "?"}

_STORE, _GET, _FIND, _MOVE, _RESPONSE = 0x01, 0x10, 0x20, 0x21, 0x8000
# What the data set after a command is. The values fit a side's `code`, and 0 is none.
_OWN_IMAGE, _FETCHED_IMAGE, _QUERY, _RETRIEVAL, _OTHER = range(1, 6)

_SOP_CLASS, _COMMAND, _DATA_SET_TYPE, _STATUS, _COMPLETED, _MOVE_ORIGINATOR = (
    2,
    0x100,
    0x800,
    0x900,
    0x1021,
    0x1030,
)
_NO_DATA_SET, _PENDING = 0x0101, 0xFF00
_QUERY_RETRIEVE, _WORKLIST = literal(b"1.2.840.10008.5.1.4.1.2."), literal(b"1.2.840.10008.5.1.4.31")

_INSTANCE, _STUDY_DATE, _ACCESSION, _LEVEL = 0x00080018, 0x00080020, 0x00080050, 0x00080052
_MAKER, _MODEL, _SERIAL_NUMBER = 0x00080070, 0x00081090, 0x00181000
_NAME, _PATIENT, _BIRTH_DATE = 0x00100010, 0x00100020, 0x00100030
_STUDY, _SERIES, _STUDY_ID = 0x0020000D, 0x0020000E, 0x00200010
_ITEM_GROUP, _SEQUENCE_END, _UNDEFINED_LENGTH = 0xFFFE, 0xFFFEE0DD, 0xFFFFFFFF
_LONG_FORMS = vocabulary({"ob od of ol ov ow sq sv uc un ur ut uv": 0})
_STAR, _QUESTION_MARK, _BACKSLASH, _MINUS = b"*?\\-"
_FIXED_CHARACTERS = 3  # a pattern with fewer matches much of an archive
_NARROW_DAYS = 31
_DAY = 86_400_000_000_000


@subroutine
def read_command(data: Bytes, from_client: bool, talk: Record, outbox: Outbox) -> Int:
    """Returns what kind of data set follows."""
    at = command = completed = status = 0
    has_data_set = moved = searches = worklist = False
    while at + 8 <= len(data) and le16(data, at) == 0:
        element, value = le16(data, at + 2), data[at + 8 : at + 8 + le32(data, at + 4)]
        number = le16(value, 0) if len(value) == 2 else 0
        if element == _SOP_CLASS:
            searches, worklist = spells(value, 0, _QUERY_RETRIEVE), spells(value, 0, _WORKLIST)
        command = number if element == _COMMAND else command
        status = number if element == _STATUS else status
        completed = number if element == _COMPLETED else completed
        has_data_set |= element == _DATA_SET_TYPE and number != _NO_DATA_SET
        moved |= element == _MOVE_ORIGINATOR
        at += 8 + len(value)
    cursor, role, follows = outbox.cursor[0], UNKNOWN, _OTHER
    if command == _STORE:
        own = talk.dicom_own_image = from_client and not moved and not is_from_collector(outbox)
        follows = _OWN_IMAGE if own else _OTHER if from_client else _FETCHED_IMAGE
        if cursor.receiver != cursor.sender:
            note_collector(outbox, cursor.receiver)
        role = Role.MODALITY.value if own else UNKNOWN
    elif command in (_FIND, _GET, _MOVE):
        follows = _QUERY if command == _FIND else _RETRIEVAL
        role = Role.MODALITY.value if worklist else Role.WORKSTATION.value if searches else UNKNOWN
    elif command == _STORE | _RESPONSE:
        role = Role.PACS.value if talk.dicom_own_image else UNKNOWN  # workstations are sent others' images
    elif searches:
        role = Role.PACS.value
        note_collector(outbox, cursor.sender)
    if command in (_GET | _RESPONSE, _MOVE | _RESPONSE) and status != _PENDING and completed:
        done = emit(outbox, Kind.RETRIEVED)
        done.to_client, done.value = True, completed
    if role != UNKNOWN:
        tell_role(outbox, role)
    return follows if has_data_set else 0


@subroutine
def read_data_set(data: Bytes, is_whole: bool, side: Record, outbox: Outbox) -> None:
    """Little-endian, with or without explicit types. What lies inside sequences is passed over."""
    explicit = len(data) >= 8 and _names_type(data, 0)
    secret, kind = outbox.cursor[0].secret, side.code
    at = depth = last = subject = 0
    count, has_level, narrow = 1, False, False
    while at + 8 <= len(data):
        tag, start, length = _element(data, at, explicit)
        at = start if length == _UNDEFINED_LENGTH else start + length
        if tag >> 16 == _ITEM_GROUP or length == _UNDEFINED_LENGTH or depth:
            depth += int(length == _UNDEFINED_LENGTH and tag >> 16 != _ITEM_GROUP) - int(tag == _SEQUENCE_END)
            continue
        if tag <= last or tag > _STUDY_ID or at > len(data):
            is_whole = tag > _STUDY_ID and last > 0
            break
        last, value = tag, data[start:at]
        has_level |= tag == _LEVEL
        if tag in (_MAKER, _MODEL, _SERIAL_NUMBER) and kind == _OWN_IMAGE and length <= 64:
            fact = (
                Fact.MAKER.value if tag == _MAKER else Fact.MODEL.value if tag == _MODEL else Fact.UDI.value
            )
            tell_fact(outbox, fact, value, 0)
        elif tag == _STUDY_DATE:
            narrow |= _is_short_period(value, outbox.cursor[0].time // _DAY)
        elif tag in (_INSTANCE, _ACCESSION, _NAME, _PATIENT, _BIRTH_DATE, _STUDY, _SERIES, _STUDY_ID):
            names = _names_in(value)
            narrow |= names > 0 and not (tag == _BIRTH_DATE and find(value, _MINUS, 0) < length)
            if names and tag in (_PATIENT, _STUDY):
                subject, count = mix_bytes(secret, value), names
            if names and tag in (_NAME, _PATIENT):
                tell_exposure(outbox, Exposure.PATIENT_DATA)
    unbounded = has_level and is_whole and not narrow
    if unbounded and kind in (_QUERY, _RETRIEVAL):
        emit(outbox, Kind.WILDCARD_QUERY).code = int(kind == _RETRIEVAL)
    # A study that is asked for and then arrives has one digest, and so counts once.
    if subject and (kind == _RETRIEVAL or (kind == _FETCHED_IMAGE and subject != side.identity)):
        retrieval = emit(outbox, Kind.RETRIEVAL)
        retrieval.to_client = kind == _FETCHED_IMAGE
        retrieval.digest, retrieval.value, side.identity = subject, count, subject


@inline
def _names_type(data: Bytes, at: Int) -> bool:
    return is_letter(u8(data, at + 4)) and is_letter(u8(data, at + 5))


@inline
def _element(data: Bytes, at: Int, explicit: bool) -> tuple[Int, Int, Int]:
    """From at least 8 bytes: an element's tag, where its value starts, and its length."""
    tag = le16(data, at) << 16 | le16(data, at + 2)
    # Within a sequence of unknown type, types are implicit whatever the syntax (PS3.5, 6.2.2).
    if not (explicit and _names_type(data, at)) or tag >> 16 == _ITEM_GROUP:
        return tag, at + 8, le32(data, at + 4)
    if meaning(data[at + 4 : at + 6], _LONG_FORMS) == UNKNOWN:
        return tag, at + 8, le16(data, at + 6)
    return tag, at + 12, le32(data, at + 8) if at + 12 <= len(data) else 0


@subroutine
def _names_in(value: Bytes) -> Int:
    """How many particular things a matching key names: none if it is empty or a broad pattern."""
    fixed, names, pattern = 0, 1, False
    for at in range(len(value)):
        byte = u8(value, at)
        fixed += is_letter(byte) or is_digit(byte) or byte >= 0x80
        names += byte == _BACKSLASH
        pattern |= byte in (_STAR, _QUESTION_MARK)
    return names if fixed >= (_FIXED_CHARACTERS if pattern else 1) else 0


@subroutine
def _is_short_period(value: Bytes, today: Int) -> bool:
    """Whether a date, or a range of dates that may be open at its end, covers about a month at most."""
    dash = find(value, _MINUS, 0)
    first, last = decimal(value, 0)[0] // 1000, decimal(value, dash + 1)[0] // 1000
    if not first or dash == len(value):
        return first > 0
    return (_rough_day(last) if last else today) - _rough_day(first) <= _NARROW_DAYS + 2


@inline
def _rough_day(date: Int) -> Int:
    """Days since 1970 of a date written YYYYMMDD, to within two."""
    return (date // 10_000 - 1970) * 1461 // 4 + (date // 100 % 100 - 1) * 487 // 16 + date % 100 - 1
