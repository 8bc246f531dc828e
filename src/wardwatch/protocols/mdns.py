"""What a host answers about itself over multicast DNS (RFC 6762, RFC 6763) and LLMNR (RFC 4795)."""

from wardwatch.kernels import Bytes, Int, inline, subroutine
from wardwatch.protocols import dns
from wardwatch.protocols.facts import is_news, tell_fact
from wardwatch.protocols.messages import Fact, Kind, Outbox, emit, write_byte, write_text
from wardwatch.protocols.words import UNKNOWN, meaning, vocabulary
from wardwatch.wire import be16, find, mix_bytes, u8

PORT, LLMNR_PORT = 5353, 5355
_PTR, _TXT = 12, 16
_DOT, _UNDERSCORE, _EQUALS = b"._="
_TRANSPORTS = vocabulary({"_tcp _udp": 0})
_KEYS = vocabulary({"md model ty usb_MDL am": Fact.MODEL, "manufacturer usb_MFG mfg vendor": Fact.MAKER})
_MAX_POINTERS = 8


@subroutine
def parse(data: Bytes, outbox: Outbox) -> bool:
    if len(data) < dns.HEADER_BYTES or u8(data, 2) & 0x78:
        return False
    if u8(data, 2) >= 0x80 and _is_own(data, outbox):
        at = dns.first_record(data)
        while at < len(data):
            kind, start, end = dns.next_record(data, at)
            name, name_end = _label(data, at)
            if _is_senders_address(kind, data[start:end], outbox):
                tell_fact(outbox, Fact.HOST_NAME.value, data[name:name_end], 0)
            elif kind == _PTR:
                _tell_service(data, name, name_end, outbox)
            elif kind == _TXT:
                _read_attributes(data[start:end], outbox)
            at = end
    return True


@subroutine
def _is_own(data: Bytes, outbox: Outbox) -> bool:
    """A gateway repeats other hosts' answers, which then give addresses of the sender's family but not its own."""
    wanted = dns.AAAA if outbox.cursor[0].src_high else dns.A
    own, at = True, dns.first_record(data)
    while at < len(data):
        kind, start, at = dns.next_record(data, at)
        if _is_senders_address(kind, data[start:at], outbox):
            return True
        own &= kind != wanted
    return own


@inline
def _is_senders_address(kind: Int, value: Bytes, outbox: Outbox) -> bool:
    high, low = dns.address_in(kind, value)
    return low != 0 and high == outbox.cursor[0].src_high and low == outbox.cursor[0].src_low


@subroutine
def _label(data: Bytes, at: Int) -> tuple[Int, Int]:
    """The bounds of the label that stands here or is pointed to; empty if there is none."""
    for _ in range(_MAX_POINTERS):
        if at + 2 > len(data):
            break
        if u8(data, at) < 0x40:
            return (at + 1, at + 1 + u8(data, at)) if at + u8(data, at) < len(data) else (0, 0)
        at = be16(data, at) & 0x3FFF
    return 0, 0


@subroutine
def _tell_service(data: Bytes, start: Int, end: Int, outbox: Outbox) -> None:
    """Only the type, such as _ipp._tcp. The name of an instance is free text."""
    transport, transport_end = _label(data, end)
    if end == start or u8(data, start) != _UNDERSCORE:
        return
    if meaning(data[transport:transport_end], _TRANSPORTS) != UNKNOWN and is_news(
        outbox, mix_bytes(1, data[start:end])
    ):
        emit(outbox, Kind.FACT).code = Fact.SERVICE.value
        write_text(outbox, data[start:end])
        write_byte(outbox, _DOT)
        write_text(outbox, data[transport:transport_end])


@subroutine
def _read_attributes(data: Bytes, outbox: Outbox) -> None:
    at = 0
    while at < len(data):
        attribute = data[at + 1 : at + 1 + u8(data, at)]
        equals = find(attribute, _EQUALS, 0)
        fact = meaning(attribute[:equals], _KEYS)
        # AirPlay's audio service uses `md` for a list of digits.
        if fact != UNKNOWN and not (equals + 2 < len(attribute) and u8(attribute, equals + 2) == 0x2C):
            tell_fact(outbox, fact, attribute[equals + 1 :], 0)
        at += 1 + len(attribute)
