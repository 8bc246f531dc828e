"""The question in a DNS message, and the addresses that answer it (RFC 1035, RFC 3596)."""

from wardwatch.kernels import Bytes, Int, Record, inline, subroutine
from wardwatch.protocols.facts import is_news
from wardwatch.protocols.messages import NEED_MORE, Kind, Outbox, emit, retract, write_byte
from wardwatch.wire import IPV4_MAPPED, be16, be32, be64, lower, mix, mix_bytes, u8

PORT = 53
A, AAAA = 1, 28
HEADER_BYTES, _MAX_NAME_BYTES, _MAX_LABEL_BYTES = 12, 255, 63
_MAX_ADDRESSES = 16
_BYTES_READ = 2048  # of a message over TCP
_DOT, _UNDERSCORE = b"._"


@subroutine
def parse(data: Bytes, question_seen: bool, outbox: Outbox) -> bool:
    """An answer repeats its question, which is taken from there when the capture lacks the query."""
    if len(data) < HEADER_BYTES + 5 or u8(data, 2) & 0x78 or be16(data, 4) != 1:
        return False
    is_answer = u8(data, 2) >= 0x80
    if not (is_answer and question_seen):
        message = emit(outbox, Kind.DNS_QUERY)
        message.to_client = is_answer
        if not _write_question(data, message, outbox):
            return False
        message.digest = mix_bytes(0, outbox.text[outbox.cursor[0].line_start : outbox.cursor[0].text])
    if is_answer:
        _tell_addresses(data, outbox)
    return True


@inline
def parse_stream(data: Bytes, question_seen: bool, outbox: Outbox) -> Int:
    if len(data) < 2:
        return NEED_MORE
    end = 2 + be16(data, 0)
    if len(data) < min(end, _BYTES_READ):
        return NEED_MORE
    parse(data[2 : min(end, _BYTES_READ)], question_seen, outbox)
    return end


@subroutine
def first_record(data: Bytes) -> Int:
    at = HEADER_BYTES
    for _ in range(min(be16(data, 4), len(data))):
        at = _after_name(data, at) + 4
    return at


@subroutine
def next_record(data: Bytes, at: Int) -> tuple[Int, Int, Int]:
    """A record's type, and the bounds of its data. One that is cut off has type 0, and ends the message."""
    start = _after_name(data, at) + 10
    if start > len(data) or start + be16(data, start - 2) > len(data):
        return 0, len(data), len(data)
    return be16(data, start - 10), start, start + be16(data, start - 2)


@inline
def address_in(kind: Int, value: Bytes) -> tuple[Int, Int]:
    """Both halves of a record's address, or zeros."""
    if kind == A and len(value) == 4 and be32(value, 0):
        return 0, IPV4_MAPPED | be32(value, 0)
    return (be64(value, 0), be64(value, 8)) if kind == AAAA and len(value) == 16 else (0, 0)


@inline
def _after_name(data: Bytes, at: Int) -> Int:
    while at < len(data) and 0 < u8(data, at) <= _MAX_LABEL_BYTES:
        at += 1 + u8(data, at)
    return at + (2 if at < len(data) and u8(data, at) else 1)


@subroutine
def _tell_addresses(data: Bytes, outbox: Outbox) -> None:
    """Under the name that was asked for, not the aliases that lead from it."""
    at = first_record(data)
    name = mix_bytes(outbox.cursor[0].receiver, data[HEADER_BYTES:at])
    for _ in range(min(be16(data, 6), _MAX_ADDRESSES)):
        kind, start, at = next_record(data, at)
        high, low = address_in(kind, data[start:at])
        if (high or low) and is_news(outbox, mix(mix(name, high), low)):
            message = emit(outbox, Kind.PEER_NAME)
            message.to_client, message.address_high, message.address_low = True, high, low
            _write_question(data, message, outbox)


@subroutine
def _write_question(data: Bytes, message: Record, outbox: Outbox) -> bool:
    """Takes the message back if the question is malformed."""
    at = HEADER_BYTES
    while u8(data, at):
        length = u8(data, at)
        end = at + 1 + length
        if length > _MAX_LABEL_BYTES or end + 5 > len(data) or end - HEADER_BYTES >= _MAX_NAME_BYTES:
            retract(outbox)
            return False
        if at > HEADER_BYTES:
            write_byte(outbox, _DOT)
        for place in range(at + 1, end):
            byte = lower(u8(data, place))
            # A dot inside a label separates nothing.
            write_byte(outbox, _UNDERSCORE if byte == _DOT else byte)
        message.value = max(message.value, length)
        at = end
    message.code = be16(data, at + 1)
    return True
