"""ICMP echoes (RFC 792, RFC 4443) that carry something other than a ping program's filler."""

from wardwatch.kernels import Bytes, Int, Record, inline
from wardwatch.protocols.messages import Kind, Outbox, emit
from wardwatch.wire import mix_bytes, u8

STATE = {"echo_number": "u4", "echo_asked": "?", "echo_digest": "i8"}

_STAMP_BYTES = 24  # ping programs put a time and counters here
_BYTES_COMPARED = 48  # some hosts shorten a long echo
_BYTES_READ = 128


@inline
def parse(data: Bytes, size: Int, number: Int, is_reply: bool, talk: Record, outbox: Outbox) -> None:
    """`number` is the identifier and sequence number; `size` is the length before any snap length cut it."""
    head = mix_bytes(0, data[:_BYTES_COMPARED])
    comparable = len(data) >= min(size, _BYTES_COMPARED)
    changed = (
        is_reply
        and comparable
        and talk.echo_asked
        and number == talk.echo_number
        and head != talk.echo_digest
    )
    if not is_reply:
        talk.echo_number = number
        talk.echo_digest = head
        talk.echo_asked = comparable
    content = data[_STAMP_BYTES:_BYTES_READ]
    if changed or not _is_filler(content):
        message = emit(outbox, Kind.ECHO_DATA)
        message.to_client = is_reply
        message.code = changed
        message.value = size
        message.digest = mix_bytes(outbox.cursor[0].secret, data[:_BYTES_READ] if changed else content)


@inline
def _is_filler(content: Bytes) -> bool:
    """Whether the bytes mostly count upward or repeat a short pattern, or are a program's leftover memory."""
    surprises = zeros = 0
    for at in range(4, len(content)):
        byte = u8(content, at)
        surprises += byte != (u8(content, at - 1) + 1) & 0xFF and byte != u8(content, at - 4)
        zeros += byte == 0
    return surprises <= 2 + len(content) // 8 or zeros > len(content) // 3
