"""DICOM associations (PS3.8) and commands (PS3.7), with data sets in the implicit little-endian syntax."""

import struct
from collections.abc import Mapping

from wardwatch.simulate.recording import Connection

PORT = 104
CT_IMAGE, WORKLIST = "1.2.840.10008.5.1.4.1.1.2", "1.2.840.10008.5.1.4.31"
STUDY_FIND, STUDY_MOVE = "1.2.840.10008.5.1.4.1.2.2.1", "1.2.840.10008.5.1.4.1.2.2.2"
STUDY_DATE, LEVEL, MAKER, MODEL = 0x00080020, 0x00080052, 0x00080070, 0x00081090
NAME, PATIENT, SERIAL_NUMBER, STUDY, PIXELS = 0x00100010, 0x00100020, 0x00181000, 0x0020000D, 0x7FE00010

Elements = Mapping[int, str | bytes | int]

_CONTEXTS = {CT_IMAGE: 1, WORKLIST: 3, STUDY_FIND: 5, STUDY_MOVE: 7}
_IMPLICIT_LITTLE_ENDIAN = b"1.2.840.10008.1.2"
_STORE, _FIND, _MOVE, _RESPONSE = 0x01, 0x20, 0x21, 0x8000
_STATUS, _COMPLETED, _PENDING = 0x0900, 0x1021, 0xFF00
_FRAGMENT_BYTES = 16378


def associate(
    connection: Connection, calling: str, called: str, accepted: bool = True, password: str = ""
) -> Connection:
    fixed = struct.pack(">H2x16s16s32x", 1, called.ljust(16).encode(), calling.ljust(16).encode())
    fixed += _item(0x10, b"1.2.840.10008.3.1.1.1")
    syntax = _item(0x40, _IMPLICIT_LITTLE_ENDIAN)
    user = _item(0x51, (16384).to_bytes(4)) + _item(0x52, b"2.25.1") + _item(0x55, b"SIMULATED_1")
    identity = (
        _item(0x58, b"\2\0\0\4user" + len(password).to_bytes(2) + password.encode()) if password else b""
    )
    offers = (
        _item(0x20, bytes([n, 0, 0, 0]) + _item(0x30, uid.encode()) + syntax) for uid, n in _CONTEXTS.items()
    )
    connection.send(_pdu(1, fixed + b"".join(offers) + _item(0x50, user + identity)))
    if not accepted:
        return connection.answer(_pdu(3, bytes([0, 1, 1, 7])))
    results = (_item(0x21, bytes([number, 0, 0, 0]) + syntax) for number in _CONTEXTS.values())
    return connection.answer(_pdu(2, fixed + b"".join(results) + _item(0x50, user)))


def release(connection: Connection) -> None:
    connection.send(_pdu(5, bytes(4))).answer(_pdu(6, bytes(4))).close()


def store(connection: Connection, image: Elements) -> Connection:
    return connection.send(_message(CT_IMAGE, _STORE, {}, image)).answer(
        _message(CT_IMAGE, _STORE | _RESPONSE, {_STATUS: 0})
    )


def find(connection: Connection, keys: Elements, *matches: Elements, model: str = STUDY_FIND) -> Connection:
    connection.send(_message(model, _FIND, {}, keys if model == WORKLIST else {LEVEL: "STUDY", **keys}))
    for match in matches:
        connection.answer(_message(model, _FIND | _RESPONSE, {_STATUS: _PENDING}, match))
    return connection.answer(_message(model, _FIND | _RESPONSE, {_STATUS: 0}))


def move(connection: Connection, keys: Elements, images: int = 100) -> Connection:
    """The images themselves would travel in another association."""
    connection.send(_message(STUDY_MOVE, _MOVE, {}, {LEVEL: "STUDY", **keys}))
    return connection.answer(
        _message(STUDY_MOVE, _MOVE | _RESPONSE, {_STATUS: 0, _COMPLETED: images}), after=1
    )


def _message(sop_class: str, command: int, fields: Elements, data_set: Elements | None = None) -> bytes:
    message_id = 0x0120 if command & _RESPONSE else 0x0110
    body = _encoded(
        {2: sop_class, 0x0100: command, message_id: 1, 0x0800: 0 if data_set else 0x0101, **fields}
    )
    context, data = _CONTEXTS[sop_class], _encoded(data_set or {})
    fragments = [(3, _encoded({0: len(body).to_bytes(4, "little")}) + body)]
    for start in range(0, len(data), _FRAGMENT_BYTES):
        fragments.append((2 * (start + _FRAGMENT_BYTES >= len(data)), data[start : start + _FRAGMENT_BYTES]))
    return b"".join(
        _pdu(4, struct.pack(">IBB", len(part) + 2, context, control) + part) for control, part in fragments
    )


def _encoded(elements: Elements) -> bytes:
    parts = []
    for tag, value in sorted(elements.items()):
        data = (
            value.to_bytes(2, "little")
            if isinstance(value, int)
            else value.encode()
            if isinstance(value, str)
            else value
        )
        data += (b"\0" if tag in (2, STUDY) else b" ") * (len(data) % 2)
        parts.append(struct.pack("<HHI", tag >> 16, tag & 0xFFFF, len(data)) + data)
    return b"".join(parts)


def _pdu(kind: int, body: bytes) -> bytes:
    return struct.pack(">BxI", kind, len(body)) + body


def _item(kind: int, body: bytes) -> bytes:
    return struct.pack(">BxH", kind, len(body)) + body
