"""The XML in which devices describe themselves: WS-Discovery and DPWS, as IEEE 11073 SDC uses them, and UPnP.

Scopes are never passed on, since SDC puts a device's location and may put its patient there.
"""

from wardwatch.kernels import Bytes, Int, subroutine
from wardwatch.protocols.facts import tell_exposure, tell_fact, tell_role
from wardwatch.protocols.messages import App, Exposure, Fact, Outbox, Role
from wardwatch.protocols.words import UNKNOWN, contains, meaning, vocabulary
from wardwatch.wire import find, literal, spells, u8

_OPEN, _CLOSE, _SLASH, _COLON, _SPACE = b"<>/: "
_ANNOUNCEMENT, _DESCRIPTION, _ADDRESS, _TYPES, _PATIENT_DATA, _EMBEDDED = range(100, 106)
_ELEMENTS = vocabulary(
    {
        "Hello ProbeMatch ResolveMatch": _ANNOUNCEMENT,
        "ThisModel ThisDevice deviceType": _DESCRIPTION,
        "deviceList": _EMBEDDED,
        "Address": _ADDRESS,
        "Types": _TYPES,
        "CoreData MetricValue": _PATIENT_DATA,
        "Manufacturer": Fact.MAKER,
        "ModelName": Fact.MODEL,
        "SerialNumber": Fact.UDI,
    }
)
_ROLES = vocabulary(
    {"MedicalDevice": Role.MEDICAL_DEVICE, "patientmonitor": Role.MONITOR, "infusionpump": Role.PUMP}
)
_DISCOVERY, _SDC, _UUID = map(literal, (b"/discovery", b"standards.ieee.org/downloads/11073", b"urn:uuid:"))
_UPNP, _DPWS, _OLD_DPWS = map(literal, (b"urn:schemas-upnp-org:device", b"/ws-dd/ns/dpws", b"/devprof"))


@subroutine
def parse_discovery(data: Bytes, outbox: Outbox) -> Int:
    """Returns the App that the datagram belongs to."""
    if u8(data, 0) != _OPEN or not contains(data, _DISCOVERY):
        return App.UNKNOWN.value
    _read_elements(data, False, outbox)
    return App.SDC.value if contains(data, _SDC) else App.WSD.value


@subroutine
def parse_body(data: Bytes, is_response: bool, outbox: Outbox) -> bool:
    """Reads the start of an HTTP body, and returns whether it is SDC."""
    is_sdc = contains(data, _SDC)
    describes = is_response and (contains(data, _UPNP) or contains(data, _DPWS) or contains(data, _OLD_DPWS))
    if is_sdc or describes:
        _read_elements(data, describes, outbox)
    return is_sdc


@subroutine
def _read_elements(data: Bytes, may_describe: bool, outbox: Outbox) -> None:
    within, at = UNKNOWN, find(data, _OPEN, 0)
    while True:
        close = find(data, _CLOSE, at)
        end = find(data, _OPEN, close)
        if end >= len(data):
            return
        tag, text = data[at + 1 : find(data[:close], _SPACE, at)], data[close + 1 : end]
        element = (
            UNKNOWN if len(tag) == 0 or u8(tag, 0) == _SLASH else meaning(tag[_local_name(tag) :], _ELEMENTS)
        )
        if element == _EMBEDDED:
            return
        if element == _ANNOUNCEMENT or (element == _DESCRIPTION and may_describe):
            within = element
        elif element == _PATIENT_DATA:
            tell_exposure(outbox, Exposure.PATIENT_DATA)
        elif within == _DESCRIPTION and UNKNOWN < element < _ANNOUNCEMENT:
            tell_fact(outbox, element, text, 0)
        elif within == _ANNOUNCEMENT and element == _ADDRESS and spells(text, 0, _UUID):
            tell_fact(outbox, Fact.UDI.value, text, 0)
        elif within == _ANNOUNCEMENT and element == _TYPES:
            _tell_types(text, outbox)
        at = end


@subroutine
def _tell_types(text: Bytes, outbox: Outbox) -> None:
    at = 0
    while at < len(text):
        end = find(text, _SPACE, at)
        name = text[at + _local_name(text[at:end]) : end]
        tell_fact(outbox, Fact.SERVICE.value, name, 0)
        role = meaning(name, _ROLES)
        if role != UNKNOWN:
            tell_role(outbox, role)
        at = end + 1


@subroutine
def _local_name(name: Bytes) -> Int:
    """Where a name starts after its prefix, which each document chooses for itself."""
    at = len(name)
    while at and u8(name, at - 1) != _COLON:
        at -= 1
    return at
