"""LLDP (IEEE 802.1AB), with the inventory of LLDP-MED (TIA-1057) and the MUD URL (RFC 8520)."""

from wardwatch.kernels import Bytes, Int, subroutine
from wardwatch.protocols.facts import tell_fact, tell_role
from wardwatch.protocols.messages import Fact, Outbox, Role
from wardwatch.wire import be16, be32

_END, _SYSTEM_NAME, _CAPABILITIES, _ORGANISATION = 0, 5, 7, 127
_FORWARDS, _IS_ENDPOINT = 0x04 | 0x08 | 0x10, 0x20 | 0x80  # bridge, access point, router; telephone, station
_ORGANISATION_FACTS = (
    (0x0012BB08, Fact.UDI.value),
    (0x0012BB09, Fact.MAKER.value),
    (0x0012BB0A, Fact.MODEL.value),
    (0x00005E01, Fact.MUD_URL.value),
)


@subroutine
def parse(data: Bytes, mac: Int, outbox: Outbox) -> None:
    at = 0
    while at + 2 <= len(data) and be16(data, at) >> 9 != _END:
        kind, end = be16(data, at) >> 9, at + 2 + (be16(data, at) & 0x1FF)
        if end > len(data):
            return
        value = data[at + 2 : end]
        if kind == _SYSTEM_NAME:
            tell_fact(outbox, Fact.HOST_NAME.value, value, mac)
        elif kind == _CAPABILITIES and len(value) == 4:
            if be16(value, 2) & _FORWARDS and not be16(value, 2) & _IS_ENDPOINT:
                tell_role(outbox, Role.NETWORK_EQUIPMENT.value, mac)
        elif kind == _ORGANISATION and len(value) > 4:
            for subtype, fact in _ORGANISATION_FACTS:
                if be32(value, 0) == subtype:
                    tell_fact(outbox, fact, value[4:], mac)
        at = end
