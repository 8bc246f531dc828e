"""CoAP (RFC 7252). Neither paths nor payloads are passed on."""

from wardwatch.kernels import Bytes, Int, inline, subroutine
from wardwatch.protocols import vital_signs
from wardwatch.protocols.facts import tell_exposure
from wardwatch.protocols.messages import Exposure, Outbox
from wardwatch.protocols.statements import PERSONAL, VITAL_SIGNS
from wardwatch.protocols.words import UNKNOWN, is_printable, meaning
from wardwatch.wire import be16, u8

PORT = 5683
_VERSION, _MAX_TOKEN_BYTES, _LAST_METHOD = 1, 8, 7
_URI_PATH, _PAYLOAD_MARK = 11, 0xFF
_BYTES_READ = 512


@subroutine
def parse(data: Bytes, expected: bool, outbox: Outbox) -> bool:
    """The header is too short to tell CoAP by, so where it is not `expected` it takes a request with a path."""
    if len(data) < 4 or u8(data, 0) >> 6 != _VERSION or u8(data, 0) & 0x0F > _MAX_TOKEN_BYTES:
        return False
    code, at = u8(data, 1), 4 + (u8(data, 0) & 0x0F)
    option, has_path, sign = 0, False, UNKNOWN
    while at < len(data) and u8(data, at) != _PAYLOAD_MARK:
        delta, start = _extended(data, u8(data, at) >> 4, at + 1)
        length, start = _extended(data, u8(data, at) & 0x0F, start)
        option, at = option + delta, start + length
        if option == _URI_PATH:
            has_path = length > 1 and is_printable(data[start:at])
            sign = meaning(data[start:at], vital_signs.SIGNS)
    is_request = 0 < code <= _LAST_METHOD and not u8(data, 0) & 0x20
    if at > len(data) or code >> 5 not in (0, 2, 4, 5) or not (expected or (is_request and has_path)):
        return False
    if vital_signs.read_payload(data[at + 1 : at + _BYTES_READ], sign)[0] & (VITAL_SIGNS | PERSONAL):
        tell_exposure(outbox, Exposure.PATIENT_DATA)
    return True


@inline
def _extended(data: Bytes, nibble: Int, at: Int) -> tuple[Int, Int]:
    """An option's delta or length, and where what follows starts: beyond the data if it is malformed."""
    if nibble < 13:
        return nibble, at
    if nibble == 15 or at + nibble - 12 > len(data):
        return 0, len(data) + 1
    return (13 + u8(data, at), at + 1) if nibble == 13 else (269 + be16(data, at), at + 2)
