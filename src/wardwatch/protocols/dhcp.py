"""DHCP (RFC 2131; options from RFC 2132, 4702 and 8520): leases, and what clients say about themselves."""

from wardwatch.kernels import Bytes, Int, subroutine
from wardwatch.protocols.facts import tell_fact
from wardwatch.protocols.messages import Fact, Kind, Outbox, emit
from wardwatch.wire import IPV4_MAPPED, be16, be32, be48, find, u8

SERVER_PORT = 67
_OPTIONS_START, _COOKIE, _ETHERNET = 240, 0x63825363, 0x0106
_PAD, _MESSAGE_TYPE, _END = 0, 53, 255
_HOST_NAME, _VENDOR_CLASS, _DOMAIN_NAME, _MUD_URL = 12, 60, 81, 161
_FROM_CLIENT, _ACK = 1, 5
_IN_WIRE_FORMAT, _DOT = 0x04, 0x2E


@subroutine
def parse(data: Bytes, outbox: Outbox) -> bool:
    if len(data) < _OPTIONS_START or be32(data, _OPTIONS_START - 4) != _COOKIE or be16(data, 1) != _ETHERNET:
        return False
    at = _OPTIONS_START
    while at + 1 < len(data) and u8(data, at) != _END:
        if u8(data, at) == _PAD:
            at += 1
            continue
        option, value = u8(data, at), data[at + 2 : at + 2 + u8(data, at + 1)]
        if option == _MESSAGE_TYPE and len(value) == 1 and u8(value, 0) == _ACK and be32(data, 16):
            lease = emit(outbox, Kind.LEASE)
            lease.address_low = IPV4_MAPPED | be32(data, 16)
            lease.mac = be48(data, 28)
        elif u8(data, 0) == _FROM_CLIENT and len(value) == u8(data, at + 1):
            _tell_option(option, value, be48(data, 28), outbox)
        at += 2 + len(value)
    return True


@subroutine
def _tell_option(option: Int, value: Bytes, mac: Int, outbox: Outbox) -> None:
    """About the client's MAC, since the packet may come from a relay agent."""
    if option == _DOMAIN_NAME and len(value) > 4:
        in_labels = u8(value, 0) & _IN_WIRE_FORMAT
        option, value = (
            _HOST_NAME,
            value[4 : 4 + u8(value, 3)] if in_labels else value[3 : find(value, _DOT, 3)],
        )
    if option == _HOST_NAME:
        tell_fact(outbox, Fact.HOST_NAME.value, value, mac)
    elif option == _VENDOR_CLASS:
        tell_fact(outbox, Fact.VENDOR_CLASS.value, value, mac)
    elif option == _MUD_URL:
        tell_fact(outbox, Fact.MUD_URL.value, value, mac)
