"""DHCP leases (RFC 2131, options from RFC 2132)."""

from wardwatch.kernels import Bytes, inline
from wardwatch.protocols.messages import Kind, Outbox, emit
from wardwatch.wire import IPV4_MAPPED, be16, be32, be48, u8

SERVER_PORT = 67
_OPTIONS_START, _COOKIE, _ETHERNET = 240, 0x63825363, 0x0106
_PAD, _MESSAGE_TYPE, _END = 0, 53, 255
_ACK = 5


@inline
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
        at += 2 + len(value)
    return True
