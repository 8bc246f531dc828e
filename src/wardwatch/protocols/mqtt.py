"""MQTT 3.1, 3.1.1 and 5.0 (OASIS): connections, refusals, publications and subscriptions. Topics stay here."""

from wardwatch.kernels import Bytes, Int, Record, inline, subroutine
from wardwatch.protocols import vital_signs
from wardwatch.protocols.facts import tell_exposure, tell_role
from wardwatch.protocols.messages import LOST, NEED_MORE, Exposure, Kind, Outbox, Role, count, emit
from wardwatch.protocols.statements import (
    PERSONAL,
    RETAINED,
    STANDING,
    TO_SUBSCRIBER,
    VITAL_SIGNS,
    Said,
    state,
)
from wardwatch.protocols.words import is_printable, meaning
from wardwatch.wire import be16, find, literal, mix, mix_bytes, spells, u8

PORT = 1883
STATE = {"mqtt_credentials": "i8", "mqtt_version": "u1", "mqtt_standing": "?"}

_CONNECT, _CONNACK, _PUBLISH, _PUBREL, _SUBSCRIBE, _UNSUBSCRIBE = 1, 2, 3, 6, 8, 10
_NAME, _OLD_NAME = literal(b"\x00\x04mqtt"), literal(b"\x00\x06mqisdp")
_BAD_CREDENTIALS = (4, 5, 0x86, 0x87)  # bad name or password, and not authorised; then the same in version 5
_CLEAN_SESSION, _WILL, _PASSWORD, _USER_NAME = 0x02, 0x04, 0x40, 0x80
_RETAIN, _QUALITY = 0x01, 0x06
_SLASH, _ONE_LEVEL, _ALL_LEVELS = b"/+#"
_SHARED = literal(b"$share/")
_COUNTED = 1  # a phase
_PAYLOAD_BYTES_READ = 1024
_BYTES_READ = 4096  # of one packet; the rest is skipped
_INVALID = -1


@inline
def recognises(data: Bytes) -> bool:
    if u8(data, 0) != _CONNECT << 4:
        return False
    body = _variable_number(data, 1)[1]
    return body > 0 and (spells(data, body, _NAME) or spells(data, body, _OLD_NAME))


@subroutine
def is_in_mid_stream(data: Bytes) -> bool:
    """A connection that began before the capture shows itself by whole packets, with a PUBLISH among them."""
    at, published = 0, False
    while at < len(data):
        length, body = _variable_number(data, at + 1)
        if body <= 0 or not _allowed(u8(data, at) >> 4, u8(data, at) & 0x0F):
            return False
        if u8(data, at) >> 4 == _PUBLISH:
            end = _after_string(data, body)
            published = body + 5 <= end <= min(body + length, len(data)) and is_printable(
                data[body + 2 : end]
            )
            if not published:
                return False
        at = body + length
    return published and at == len(data)


@subroutine
def parse(data: Bytes, from_client: bool, side: Record, talk: Record, outbox: Outbox) -> Int:
    kind, flags = u8(data, 0) >> 4, u8(data, 0) & 0x0F
    length, body = _variable_number(data, 1)
    if body == _INVALID or not _allowed(kind, flags):
        return len(data)  # we have lost our place; the next segment most likely starts a packet
    if body == NEED_MORE:
        return NEED_MORE
    if kind == _PUBLISH and from_client and side.phase != _COUNTED:
        count(outbox, Kind.MQTT_PUBLISH)  # at once, as a snap length may keep the rest from us
        side.phase = _COUNTED
    if kind in (_CONNECT, _CONNACK, _PUBLISH, _SUBSCRIBE) and len(data) < min(body + length, _BYTES_READ):
        return NEED_MORE
    side.phase = LOST
    content = data[body : min(body + length, _BYTES_READ)]
    if kind == _CONNECT and recognises(data):
        _read_connect(content, talk, outbox)
    elif kind == _CONNACK and len(content) >= 2:
        tell_role(outbox, Role.BROKER.value)
        if u8(content, 1) in _BAD_CREDENTIALS:
            refusal = emit(outbox, Kind.LOGIN_FAILED)
            refusal.to_client = True
            refusal.value = 1
            refusal.digest = talk.mqtt_credentials
    elif kind == _PUBLISH:
        _read_publication(content, flags, from_client, talk, outbox)
    elif kind == _SUBSCRIBE:
        _read_subscription(content, talk, outbox)
    return body + length


@subroutine
def _read_connect(content: Bytes, talk: Record, outbox: Outbox) -> None:
    emit(outbox, Kind.MQTT_CONNECT)
    at = _after_string(content, 0)
    if at + 4 > len(content):
        return
    version, flags = u8(content, at) & 0x7F, u8(content, at + 1)
    at = _after_string(content, _after_properties(content, at + 4, version))
    if flags & _WILL:
        at = _after_string(content, _after_string(content, _after_properties(content, at, version)))
    talk.mqtt_credentials = mix_bytes(outbox.cursor[0].secret, content[at:])  # the name and password end it
    talk.mqtt_version = version
    talk.mqtt_standing = flags & (_USER_NAME | _CLEAN_SESSION) == _USER_NAME
    if flags & _PASSWORD:
        tell_exposure(outbox, Exposure.PASSWORD)


@subroutine
def _read_publication(content: Bytes, flags: Int, from_client: bool, talk: Record, outbox: Outbox) -> None:
    topic_end = _after_string(content, 0)
    start = _after_properties(content, topic_end + (2 if flags & _QUALITY else 0), talk.mqtt_version)
    topic, payload = content[2:topic_end], content[start : start + _PAYLOAD_BYTES_READ]
    leaf = len(topic)
    while leaf and u8(topic, leaf - 1) != _SLASH:
        leaf -= 1
    marks, form = vital_signs.read_payload(payload, meaning(topic[leaf:], vital_signs.SIGNS))
    if marks & (VITAL_SIGNS | PERSONAL):
        tell_exposure(outbox, Exposure.PATIENT_DATA)
    if len(topic):  # else version 5 has put an alias in its place
        secret = outbox.cursor[0].secret
        marks |= (0 if from_client else TO_SUBSCRIBER) | (RETAINED if flags & _RETAIN else 0)
        report = state(outbox, Said.REPORT, mix_bytes(secret, topic), mix_bytes(secret, payload), marks)
        report.unit = mix(secret, form)


@subroutine
def _read_subscription(content: Bytes, talk: Record, outbox: Outbox) -> None:
    at = _after_properties(content, 2, talk.mqtt_version)
    if not talk.mqtt_version and len(content) > 4 and _after_string(content, 2) >= len(content):
        at = _after_properties(content, 2, 5)  # the capture lacks the CONNECT, and only version 5 fits
    while at + 2 < len(content) and _after_string(content, at) < len(content):
        end = _after_string(content, at)
        if _matches_everything(content[at + 2 : end]):
            state(outbox, Said.SUBSCRIPTION, 0, 0, STANDING if talk.mqtt_standing else 0)
            return
        at = end + 1


@subroutine
def _matches_everything(topics: Bytes) -> bool:
    """A filter that ends in # and names no level, whether or not a group shares it."""
    start = find(topics, _SLASH, len(_SHARED)) + 1 if spells(topics, 0, _SHARED) else 0
    while start < len(topics) and u8(topics, start) in (_SLASH, _ONE_LEVEL):
        start += 1
    return start == len(topics) - 1 and u8(topics, start) == _ALL_LEVELS


@inline
def _allowed(kind: Int, flags: Int) -> bool:
    if kind == _PUBLISH:
        return flags & 6 != 6
    if kind in (_PUBREL, _SUBSCRIBE, _UNSUBSCRIBE):
        return flags & 7 == 2
    return kind != 0 and flags == 0


@subroutine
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
