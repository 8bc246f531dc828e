"""The question in a DNS message (RFC 1035)."""

from wardwatch.kernels import Bytes, Int, inline
from wardwatch.protocols.messages import NEED_MORE, Kind, Outbox, emit, retract, write_byte
from wardwatch.wire import be16, lower, mix_bytes, u8

PORT = 53
_HEADER_BYTES, _MAX_NAME_BYTES, _MAX_LABEL_BYTES = 12, 255, 63
_DOT, _UNDERSCORE = b"._"


@inline
def parse(data: Bytes, question_seen: bool, outbox: Outbox) -> bool:
    """An answer repeats its question, which is taken from there when the capture lacks the query."""
    if len(data) < _HEADER_BYTES + 5 or u8(data, 2) & 0x78 or be16(data, 4) != 1:
        return False
    is_answer = u8(data, 2) >= 0x80
    if is_answer and question_seen:
        return True
    message = emit(outbox, Kind.DNS_QUERY)
    message.to_client = is_answer
    at = _HEADER_BYTES
    while u8(data, at):
        length = u8(data, at)
        end = at + 1 + length
        if length > _MAX_LABEL_BYTES or end + 5 > len(data) or end - _HEADER_BYTES >= _MAX_NAME_BYTES:
            retract(outbox)
            return False
        if at > _HEADER_BYTES:
            write_byte(outbox, _DOT)
        for place in range(at + 1, end):
            byte = lower(u8(data, place))
            write_byte(
                outbox, _UNDERSCORE if byte == _DOT else byte
            )  # a dot inside a label separates nothing
        message.value = max(message.value, length)
        at = end
    message.code = be16(data, at + 1)
    message.digest = mix_bytes(0, outbox.text[outbox.cursor[0].line_start : outbox.cursor[0].text])
    return True


@inline
def parse_stream(data: Bytes, question_seen: bool, outbox: Outbox) -> Int:
    if len(data) < 2:
        return NEED_MORE
    end = 2 + be16(data, 0)
    if len(data) < min(end, 2 + _HEADER_BYTES + _MAX_NAME_BYTES + 4):
        return NEED_MORE
    parse(data[2:end], question_seen, outbox)
    return end
