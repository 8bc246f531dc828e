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
from wardwatch.protocols.words import meaning
from wardwatch.wire import be16, be32, find, literal, mix, mix_bytes, spells, u8

PORT = 1883
STATE = {"mqtt_credentials": "i8", "mqtt_version": "u1", "mqtt_standing": "?"}

_CONNECT, _CONNACK, _PUBLISH, _PUBACK, _PUBREL, _PUBCOMP, _SUBSCRIBE, _UNSUBSCRIBE = 1, 2, 3, 4, 6, 7, 8, 10
_PINGS = (12, 13)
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
_SURE_TOPIC_BYTES, _SURE_PACKETS = 3, 3  # with fewer, other traffic could look the same
# Version 5's properties of CONNECT and PUBLISH, by the form of their values.
_SESSION_EXPIRY, _SUBSCRIPTION_ID, _USER_PROPERTY = 0x11, 0x0B, 0x26
_ONE_BYTE, _TWO_BYTES, _FOUR_BYTES = (0x01, 0x17, 0x19), (0x21, 0x22, 0x23), (0x02, 0x11, 0x27)
_STRINGS = (0x03, 0x08, 0x09, 0x15, 0x16)


@inline
def recognises(data: Bytes) -> bool:
    if u8(data, 0) != _CONNECT << 4:
        return False
    body = _variable_number(data, 1)[1]
    return body > 0 and (spells(data, body, _NAME) or spells(data, body, _OLD_NAME))


@subroutine
def is_in_mid_stream(data: Bytes) -> bool:
    """A connection that began before the capture shows itself by a topic, or by a run of pings and receipts."""
    at = longest_topic = small_packets = 0
    while at < len(data):
        kind = u8(data, at) >> 4
        length, body = _variable_number(data, at + 1)
        if body == _INVALID or not _allowed(kind, u8(data, at) & 0x0F):
            return False
        if body == NEED_MORE:
            break
        if kind in (_PUBLISH, _SUBSCRIBE):
            content = data[body : body + length]
            start = 0 if kind == _PUBLISH else _first_filter(content, 0)
            end = _after_string(content, start)
            if start + 2 < end <= len(content) and _is_text(content[start + 2 : end]):
                longest_topic = max(longest_topic, end - start - 2)
            elif end < len(content) or len(content) == length:
                return False
        small_packets += (kind in _PINGS and length == 0) or (
            _PUBACK <= kind <= _PUBCOMP and 2 <= length <= 4
        )
        at = body + length
    whole = at == len(data)
    return longest_topic >= (1 if whole else _SURE_TOPIC_BYTES) or (whole and small_packets >= _SURE_PACKETS)


@subroutine
def _is_text(text: Bytes) -> bool:
    """UTF-8 with no control character."""
    awaited = 0
    for at in range(len(text)):
        byte = u8(text, at)
        if byte < 0x20 or byte == 0x7F or byte > 0xF4 or (byte >> 6 == 2) != (awaited > 0):
            return False
        awaited = awaited - 1 if awaited else int(byte >= 0xC0) + int(byte >= 0xE0) + int(byte >= 0xF0)
    return awaited == 0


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
    # From version 5, the clean flag says only how a session starts, and not whether it outlasts its connection.
    lasts = _session_expiry(content, at + 4) > 0 if version >= 5 else not flags & _CLEAN_SESSION
    at = _after_string(content, _after_properties(content, at + 4, version))
    if flags & _WILL:
        at = _after_string(content, _after_string(content, _after_properties(content, at, version)))
    talk.mqtt_credentials = mix_bytes(outbox.cursor[0].secret, content[at:])  # the name and password end it
    talk.mqtt_version = version
    talk.mqtt_standing = lasts and flags & _USER_NAME != 0
    if flags & _PASSWORD:
        tell_exposure(outbox, Exposure.PASSWORD)


@subroutine
def _read_publication(content: Bytes, flags: Int, from_client: bool, talk: Record, outbox: Outbox) -> None:
    topic_end = _after_string(content, 0)
    start = topic_end + (2 if flags & _QUALITY else 0)
    if talk.mqtt_version >= 5 or (not talk.mqtt_version and _has_properties(content, start)):
        start = _after_properties(content, start, 5)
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
    at = _first_filter(content, talk.mqtt_version)
    while at + 2 < len(content) and _after_string(content, at) < len(content):
        end = _after_string(content, at)
        if _matches_everything(content[at + 2 : end]):
            state(outbox, Said.SUBSCRIPTION, 0, 0, STANDING if talk.mqtt_standing else 0)
            return
        at = end + 1


@subroutine
def _first_filter(content: Bytes, version: Int) -> Int:
    """The version is 0 if the capture lacks the CONNECT. A filter is never empty, which tells the two apart."""
    if not version and len(content) > 4 and not 4 < _after_string(content, 2) < len(content):
        version = 5
    return _after_properties(content, 2, version)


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


@subroutine
def _after_property(content: Bytes, at: Int) -> Int:
    """Past the content, if no property starts here."""
    name = u8(content, at)
    if name in _STRINGS:
        return _after_string(content, at + 1)
    if name == _USER_PROPERTY:
        return _after_string(content, _after_string(content, at + 1))
    if name == _SUBSCRIPTION_ID:
        return max(_variable_number(content, at + 1)[1], at + 2)
    size = 1 if name in _ONE_BYTE else 2 if name in _TWO_BYTES else 4 if name in _FOUR_BYTES else len(content)
    return at + 1 + size


@subroutine
def _has_properties(content: Bytes, at: Int) -> bool:
    """Whether version 5's properties stand here. None at all are a zero, which counts only before text."""
    length, at = _variable_number(content, at)
    end = at + length
    if at <= 0 or end >= len(content):
        return False
    while at < end:
        at = _after_property(content, at)
    return at == end and (length > 0 or _is_text(content[at : at + 2]))


@subroutine
def _session_expiry(content: Bytes, at: Int) -> Int:
    length, at = _variable_number(content, at)
    end = min(at + length, len(content))
    while 0 < at <= end - 5:
        if u8(content, at) == _SESSION_EXPIRY:
            return be32(content, at + 1)
        at = _after_property(content, at)
    return 0
