"""IEEE 11073-20601, the exchange protocol of personal health devices, in its MDER encoding over TCP."""

from wardwatch.kernels import Bytes, Int, inline, subroutine
from wardwatch.protocols.facts import is_news, tell_exposure, tell_role
from wardwatch.protocols.messages import NEED_MORE, Exposure, Fact, Kind, Outbox, Role, emit, write_hex
from wardwatch.wire import be16, be32, be64, u8

_REQUEST, _RESPONSE, _PRESENTATION = 0xE200, 0xE300, 0xE700
_VERSION_1, _PROTOCOL = 0x80000000, 20601
_SYSTEM_ID = 18  # where its length stands in the association information
_EVENT_REPORTS, _ACTION_RESULT, _DATA_REQUEST = (0x0100, 0x0101), 0x0207, 0x0C1B
_FIRST_REPORT, _LAST_REPORT = (
    0x0D1D,
    0x0D2D,
)  # scan reports, stored segments, and unbuffered and buffered scans
_BYTES_READ = 256


@inline
def recognises(data: Bytes) -> bool:
    """An association request or, if the association began before the capture, a data unit."""
    if len(data) < 12 or be16(data, 2) != be16(data, 10) + 8:
        return False
    if be16(data, 0) == _PRESENTATION:
        return be16(data, 2) == be16(data, 4) + 2
    return be16(data, 0) == _REQUEST and be32(data, 4) & _VERSION_1 != 0


@subroutine
def parse(data: Bytes, outbox: Outbox) -> Int:
    if not _REQUEST <= u8(data, 0) << 8 <= _PRESENTATION:
        return len(data)
    if len(data) < 4 or len(data) < min(4 + be16(data, 2), _BYTES_READ):
        return NEED_MORE
    kind, end = be16(data, 0), 4 + be16(data, 2)
    unit = data[: min(end, _BYTES_READ)]
    if kind == _REQUEST:
        at = 12
        while at + 4 <= len(unit) and be16(unit, at) != _PROTOCOL:
            at += 4 + be16(unit, at + 2)
        _tell_system_id(unit[at + 4 :], outbox)
        tell_role(outbox, Role.MEDICAL_DEVICE.value)
    elif kind == _RESPONSE and len(unit) >= 10 and be16(unit, 6) == _PROTOCOL:
        _tell_system_id(unit[10:], outbox)
    elif kind == _PRESENTATION and _reports_measurements(unit):
        tell_role(outbox, Role.MEDICAL_DEVICE.value)
        tell_exposure(outbox, Exposure.PATIENT_DATA)
    return end


@inline
def _reports_measurements(unit: Bytes) -> bool:
    """Of its own accord, or in answer to its manager's request for data."""
    event = 0
    if len(unit) >= 20 and be16(unit, 8) in _EVENT_REPORTS:
        event = be16(unit, 18)
    elif len(unit) >= 26 and be16(unit, 8) == _ACTION_RESULT and be16(unit, 14) == _DATA_REQUEST:
        event = be16(unit, 24)
    return _FIRST_REPORT <= event <= _LAST_REPORT


@subroutine
def _tell_system_id(information: Bytes, outbox: Outbox) -> None:
    at = _SYSTEM_ID + 2
    if (
        len(information) >= at + 8
        and be16(information, _SYSTEM_ID) == 8
        and is_news(outbox, be64(information, at))
    ):
        emit(outbox, Kind.FACT).code = Fact.UDI.value
        write_hex(outbox, information[at : at + 8])
