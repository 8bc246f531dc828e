"""The server name in a TLS client hello (RFC 8446, RFC 6066). Nothing after the hello is read."""

from wardwatch.kernels import Bytes, Int, inline, subroutine
from wardwatch.protocols.facts import is_news
from wardwatch.protocols.messages import MAX_TEXT_BYTES, NEED_MORE, Kind, Outbox, emit, write_byte
from wardwatch.wire import be16, lower, mix_bytes, u8

_HANDSHAKE, _APPLICATION_DATA, _CLIENT_HELLO, _SERVER_NAME = 22, 23, 1, 0
_SESSION_ID = 43  # after the record's and the message's headers, the version and the random bytes
_MAX_RECORD_BYTES = (1 << 14) + 2048
_BYTES_READ = 8192


@inline
def recognises(data: Bytes) -> bool:
    if len(data) < 6 or u8(data, 0) not in (_HANDSHAKE, _APPLICATION_DATA):
        return False
    return 0x0300 <= be16(data, 1) <= 0x0303 and 0 < be16(data, 3) <= _MAX_RECORD_BYTES


@subroutine
def parse(data: Bytes, outbox: Outbox) -> Int:
    if not recognises(data) or u8(data, 0) != _HANDSHAKE or u8(data, 5) != _CLIENT_HELLO:
        return len(data)
    end = min(5 + be16(data, 3), _BYTES_READ)
    if len(data) < end:
        return NEED_MORE
    hello, at = data[:end], _SESSION_ID
    for length_bytes in (1, 2, 1):  # the session, the cipher suites and the compression methods
        if at + 2 > end:
            return len(data)
        at += length_bytes + (u8(hello, at) if length_bytes == 1 else be16(hello, at))
    at += 2
    while at + 4 <= end and be16(hello, at) != _SERVER_NAME:
        at += 4 + be16(hello, at + 2)
    if at + 9 < end and 0 < be16(hello, at + 7) <= min(end - at - 9, MAX_TEXT_BYTES):
        name, cursor = hello[at + 9 : at + 9 + be16(hello, at + 7)], outbox.cursor[0]
        if is_news(outbox, mix_bytes(cursor.receiver, name)):
            message = emit(outbox, Kind.PEER_NAME)
            message.address_high, message.address_low = cursor.dst_high, cursor.dst_low
            for place in range(len(name)):
                write_byte(outbox, lower(u8(name, place)))
    return len(data)
