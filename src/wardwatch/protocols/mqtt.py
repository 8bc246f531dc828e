"""MQTT 3.1, 3.1.1 and 5.0 (OASIS): connections, refusals and publications."""

from wardwatch.kernels import Bytes, Int, Record, inline
from wardwatch.protocols.messages import NEED_MORE, Kind, Outbox, count, emit
from wardwatch.wire import be16, literal, mix_bytes, spells, u8

PORT = 1883
STATE = {"mqtt_credentials": "i8"}

_CONNECT, _CONNACK, _PUBLISH, _PUBREL, _SUBSCRIBE, _UNSUBSCRIBE = 1, 2, 3, 6, 8, 10
_NAME, _OLD_NAME = literal(b"\x00\x04mqtt"), literal(b"\x00\x06mqisdp")
_BAD_CREDENTIALS = (4, 5, 0x86, 0x87)  # bad name or password, and not authorised; then the same in version 5
_WILL = 0x04
_BYTES_READ = 4096  # of one packet; the rest is skipped
_INVALID = -1


@inline
def recognises(data: Bytes) -> bool:
    if u8(data, 0) != _CONNECT << 4:
        return False
    body = _variable_number(data, 1)[1]
    return body > 0 and (spells(data, body, _NAME) or spells(data, body, _OLD_NAME))


@inline
def parse(data: Bytes, from_client: bool, talk: Record, outbox: Outbox) -> Int:
    kind, flags = u8(data, 0) >> 4, u8(data, 0) & 0x0F
    length, body = _variable_number(data, 1)
    if body == _INVALID or not _allowed(kind, flags):
        return len(data)  # we have lost our place; the next segment most likely starts a packet
    if body == NEED_MORE:
        return NEED_MORE
    if kind in (_CONNECT, _CONNACK) and len(data) < min(body + length, _BYTES_READ):
        return NEED_MORE
    content = data[body : min(body + length, _BYTES_READ)]
    if kind == _CONNECT and recognises(data):
        emit(outbox, Kind.MQTT_CONNECT)
        talk.mqtt_credentials = mix_bytes(outbox.cursor[0].secret, content[_credentials_start(content) :])
    elif kind == _CONNACK and len(content) >= 2 and u8(content, 1) in _BAD_CREDENTIALS:
        refusal = emit(outbox, Kind.LOGIN_FAILED)
        refusal.to_client = True
        refusal.value = 1
        refusal.digest = talk.mqtt_credentials
    elif kind == _PUBLISH and from_client:
        count(outbox, Kind.MQTT_PUBLISH)
    return body + length


@inline
def _allowed(kind: Int, flags: Int) -> bool:
    if kind == _PUBLISH:
        return flags & 6 != 6
    if kind in (_PUBREL, _SUBSCRIBE, _UNSUBSCRIBE):
        return flags & 7 == 2
    return kind != 0 and flags == 0


@inline
def _variable_number(data: Bytes, at: Int) -> tuple[Int, Int]:
    """A number, and where what follows it starts; or NEED_MORE or _INVALID in its place."""
    number = 0
    for place in range(4):
        if at + place >= len(data):
            return 0, NEED_MORE
        number |= (u8(data, at + place) & 0x7F) << 7 * place
        if u8(data, at + place) < 0x80:
            return number, at + place + 1
    return 0, _INVALID


@inline
def _after_string(content: Bytes, at: Int) -> Int:
    return at + 2 + be16(content, at) if at + 2 <= len(content) else len(content)


@inline
def _after_properties(content: Bytes, at: Int, version: Int) -> Int:
    if version < 5:
        return at
    length, start = _variable_number(content, at)
    return start + length if start > 0 else len(content)


@inline
def _credentials_start(content: Bytes) -> Int:
    """The user name and password end a CONNECT packet."""
    at = _after_string(content, 0)
    if at + 4 > len(content):
        return len(content)
    version, flags = u8(content, at) & 0x7F, u8(content, at + 1)
    at = _after_string(content, _after_properties(content, at + 4, version))
    if flags & _WILL:
        at = _after_string(content, _after_string(content, _after_properties(content, at, version)))
    return at
