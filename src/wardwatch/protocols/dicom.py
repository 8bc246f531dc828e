"""DICOM's upper layer (PS3.8): associations, and the start of each command and data set. Images are skipped."""

from wardwatch.kernels import Bytes, Int, Record, inline, subroutine
from wardwatch.protocols import dimse
from wardwatch.protocols.facts import tell_exposure, tell_fact
from wardwatch.protocols.messages import LOST, NEED_MORE, Exposure, Fact, Kind, Outbox, emit
from wardwatch.protocols.statements import Said, state
from wardwatch.protocols.words import UNKNOWN, is_printable, meaning, trim, vocabulary
from wardwatch.wire import be16, be32, literal, mix, mix_bytes, spells, u8

# The digests of the titles in a request that has not been answered yet.
STATE = {"dicom_called": "i8", "dicom_calling": "i8", **dimse.STATE}

_REQUEST, _ACCEPT, _REJECT, _DATA, _RELEASE, _RELEASED, _ABORT = range(1, 8)
_HEADER_BYTES, _FIXED_BYTES = 6, 74
_CONTEXT_NAME = literal(b"1.2.840.10008.3.1.1.1")  # of an association's first item
_CONTEXT_END = _FIXED_BYTES + 4 + len(_CONTEXT_NAME)
_USER_INFORMATION, _VERSION_NAME, _USER_IDENTITY = 0x50, 0x55, 0x58
_WITH_PASSCODE, _WITH_TOKEN = 2, 5
_BY_USER, _UNKNOWN_CONTEXT = 1, 2
_IS_COMMAND, _IS_LAST = 1, 2
_IN_ITEMS, _IN_VALUES, _BETWEEN_PDUS = 1, 2, 3  # phases
_MAX_ASSOCIATION_BYTES = 1 << 20
_BYTES_READ = 8192  # of a data set, whose descriptive elements come first
# What toolkits call themselves, and whatever they call, until somebody configures them.
_DEFAULT_TITLES = vocabulary(
    {
        "any-scp any-scu echoscu findscu getscu movescu storescu storescp pynetdicom dcm4chee orthanc": 0,
        "dcmqr dcmsnd dcmsend gdcmscu ae_title aet scu scp": 0,
    }
)


@inline
def recognises(data: Bytes) -> bool:
    """No receiver tests reserved bits, so they count only where nothing else shows that a PDU starts here."""
    if len(data) < 12:
        return False
    kind, length = u8(data, 0), be32(data, 2)
    if kind == _DATA:
        return 2 < be32(data, 6) <= length - 4 < 1 << 24 and u8(data, 10) & 1 == 1 and _is_plain(data)
    if kind not in (_REQUEST, _ACCEPT) or not 68 < length < _MAX_ASSOCIATION_BYTES:
        return False
    return _is_plain(data) or spells(data, _FIXED_BYTES + 4, _CONTEXT_NAME)


@inline
def _is_plain(header: Bytes) -> bool:
    """Whether the reserved bits in the first 12 bytes are clear, as a sender should leave them."""
    return not u8(header, 1) and (
        u8(header, 11) <= 3 if u8(header, 0) == _DATA else be32(header, 6) == 0x10000
    )


@subroutine
def parse(data: Bytes, from_client: bool, side: Record, talk: Record, outbox: Outbox) -> Int:
    if side.phase in (LOST, _BETWEEN_PDUS):
        return _read_header(data, side, talk, outbox)
    used = (
        _read_item(data, outbox)
        if side.phase == _IN_ITEMS
        else _read_value(data, from_client, side, talk, outbox)
    )
    side.left = max(0, side.left - used)
    if not side.left:
        side.phase = _BETWEEN_PDUS
    return used


@subroutine
def _read_header(data: Bytes, side: Record, talk: Record, outbox: Outbox) -> Int:
    kind = u8(data, 0)
    if not _REQUEST <= kind <= _ABORT:
        side.phase = LOST  # until a segment starts with a PDU
        return len(data)
    if len(data) < (_FIXED_BYTES if kind <= _ACCEPT else 12 if kind == _DATA else 10):
        return NEED_MORE
    if kind <= _ACCEPT and len(data) < _CONTEXT_END and not _is_plain(data):
        return NEED_MORE
    length, in_step, side.phase = be32(data, 2), side.phase == _BETWEEN_PDUS, LOST
    if kind == _DATA and length > 5 and be32(data, 6) <= length - 4 and (in_step or _is_plain(data)):
        side.phase, side.left = _IN_VALUES, length
        return _HEADER_BYTES
    if kind <= _ACCEPT and recognises(data):
        _read_titles(data[10:26], data[26:42], kind == _REQUEST, talk, outbox)
        side.phase, side.left = _IN_ITEMS, _HEADER_BYTES + length - _FIXED_BYTES
        return _FIXED_BYTES
    if length != 4:
        return len(data)
    # Some servers abort where they should reject. A rejection by another source is for lack of room.
    rejected = kind == _REJECT and u8(data, 8) == _BY_USER and u8(data, 9) != _UNKNOWN_CONTEXT
    if talk.dicom_called and (rejected or kind == _ABORT):
        refusal = emit(outbox, Kind.TITLE_REFUSED)
        refusal.to_client = True
        refusal.code = u8(data, 9) if kind == _REJECT else 0
        refusal.digest = mix(talk.dicom_called, talk.dicom_calling)
    talk.dicom_called = 0
    return _HEADER_BYTES + length


@subroutine
def _read_titles(called: Bytes, calling: Bytes, is_request: bool, talk: Record, outbox: Outbox) -> None:
    """A called title is a fact only once it is accepted."""
    if is_request:
        talk.dicom_called, talk.dicom_calling = _digest(called, outbox), _digest(calling, outbox)
        tell_fact(outbox, Fact.AE_TITLE.value, calling, 0)
        if meaning(calling, _DEFAULT_TITLES) == UNKNOWN:
            state(outbox, Said.REPORT, talk.dicom_calling, 0, 0)
    else:
        swapped = _digest(calling, outbox) == talk.dicom_called  # the standard lets no one rely on the echo
        tell_fact(outbox, Fact.AE_TITLE.value, calling if swapped else called, 0)
        talk.dicom_called = 0


@inline
def _digest(title: Bytes, outbox: Outbox) -> Int:
    start, end = trim(title)
    return mix_bytes(outbox.cursor[0].secret, title[start:end])


@subroutine
def _read_item(data: Bytes, outbox: Outbox) -> Int:
    if len(data) < 4:
        return NEED_MORE
    kind, end = u8(data, 0), 4 + be16(data, 2)
    if kind == _USER_INFORMATION:
        return 4  # its sub-items have the form of items
    if kind == _VERSION_NAME and end <= 4 + 16:
        if len(data) < end:
            return NEED_MORE
        if is_printable(data[4 : end - 1]):
            tell_fact(outbox, Fact.APPLICATION.value, data[4:end], 0)
    elif kind == _USER_IDENTITY and end > 4:
        if len(data) < 5:
            return NEED_MORE
        if u8(data, 4) in (_WITH_PASSCODE, _WITH_TOKEN):
            tell_exposure(outbox, Exposure.PASSWORD)
    return end


@subroutine
def _read_value(data: Bytes, from_client: bool, side: Record, talk: Record, outbox: Outbox) -> Int:
    """Only the first fragment of a data set is read: it is the one that follows a command."""
    if len(data) < 6:
        return NEED_MORE
    end, control = 4 + be32(data, 0), u8(data, 5)
    if not 6 <= end <= side.left:
        return side.left
    if end > 6 and (control & _IS_COMMAND or side.code):
        if len(data) < min(end, _BYTES_READ):
            return NEED_MORE
        content = data[6 : min(end, _BYTES_READ)]
        if control & _IS_COMMAND:
            side.code = dimse.read_command(content, from_client, talk, outbox)
        else:
            dimse.read_data_set(content, control & _IS_LAST != 0 and end <= _BYTES_READ, side, outbox)
            side.code = 0
    return end
