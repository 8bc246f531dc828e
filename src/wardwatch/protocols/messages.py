"""Messages: the few facts that parsers may pass on, and the outbox that they write them to."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from wardwatch.kernels import Bytes, Int, Record, Table, inline, record, subroutine
from wardwatch.wire import literal, u8

# A stream parser returns how many bytes it has dealt with, which may be more than it was given, or this.
NEED_MORE = 0
# What a parser remembers about one direction of a connection. After a gap its phase is LOST and its code 0.
SIDE = {"phase": "u1", "code": "u1", "marks": "u1", "left": "i8"}
SIDE |= dict.fromkeys(("name", "identity", "content", "unit", "patient"), "i8")  # digests, for a statement
LOST = 0


class App(IntEnum):
    """An application protocol. Its name in lower case is what users see."""

    UNKNOWN = 0
    DNS = 1
    DHCP = 2
    MQTT = 3
    SSH = 4
    TELNET = 5
    HL7 = 6
    DICOM = 7
    COAP = 8
    HTTP = 9
    FHIR = 10
    SDC = 11
    IEEE11073 = 12
    TLS = 13
    MDNS = 14
    LLMNR = 15
    LLDP = 16
    SSDP = 17
    WSD = 18

    @property
    def label(self) -> str:
        spelled = {
            "TELNET": "Telnet",
            "COAP": "CoAP",
            "IEEE11073": "IEEE 11073",
            "MDNS": "mDNS",
            "WSD": "WS-Discovery",
        }
        return spelled.get(self.name, self.name)


class Kind(IntEnum):
    SIGHTING = 0  # `src` speaks `app`; `value` is its TTL, and `code` is 1 if it is in a two-way conversation
    CLAIM = 1  # `mac` says that it has `address`; `code` is a Claim
    LEASE = 2  # a DHCP server gave `address` to `mac`
    MAC_CHANGE = 3  # packets of an open flow now come from another MAC, `src_mac`
    RELAY = 4  # `src_mac` passed on to `dst_mac` a packet that it had received
    DNS_QUERY = 5  # `text` is the name, `code` the type and `value` the longest label's length
    LOGIN_FAILED = 6  # `value` times; `digest` tells one guess from another where they can be seen
    MQTT_CONNECT = 7
    MQTT_PUBLISH = 8  # `value` times
    ECHO_DATA = 9  # an echo of `value` bytes that are no filler; `code` is 1 if a reply changed them
    FACT = 10  # `text` is the Fact `code` about `src`, or about `mac` where that is set
    IN_THE_CLEAR = 11  # `src` sent what the Exposure `code` names to `dst` unencrypted
    PEER_NAME = 12  # `src` looked up, or asked for, `address` by the name `text`
    # A segment that `mac` sent is seen again with other bytes; `code` is 1 if its first receiver sends it.
    REWRITTEN = 20
    TITLE_REFUSED = 21  # a DICOM association; `digest` tells one pair of titles from another
    WILDCARD_QUERY = 22  # `src` searched a whole archive, or with `code` 1 asked to be sent it
    RETRIEVAL = 23  # `src` fetched `value` studies or patients; `digest` tells one request from another
    RETRIEVED = 24  # a retrieval ended after `value` objects
    TYPING = 40  # keys follow; `value` is the link's round trip, and `code` the exchanges of the login
    KEYSTROKE = 41  # its echo took `value` nanoseconds, and its TCP acknowledgement `code` milliseconds
    HIDDEN_KEYSTROKE = 42  # the same, picked out of the decoys that OpenSSH sends
    PAUSE = 43  # since the last keystroke, the terminal took `value` nanoseconds to finish an answer


WITH_TEXT = frozenset((Kind.DNS_QUERY, Kind.FACT, Kind.PEER_NAME))


class Fact(IntEnum):
    """The allow-list of what a parser may say about a device."""

    HOST_NAME = 0
    MAKER = 1
    MODEL = 2
    UDI = 3  # or another identifier of the unit, such as an EUI-64
    AE_TITLE = 4
    APPLICATION = 5  # the software's own name for itself
    VENDOR_CLASS = 6
    SERVICE = 7  # a type of service or device that it advertises
    MUD_URL = 8
    ROLE = 9  # what it did: `value` is a Role, and there is no text


class Role(IntEnum):
    MONITOR = 0
    PUMP = 1
    VENTILATOR = 2
    MEDICAL_DEVICE = 3  # of a kind that the traffic does not tell
    MODALITY = 4
    PACS = 5
    INTERFACE_ENGINE = 6
    BROKER = 7
    WORKSTATION = 8
    NETWORK_EQUIPMENT = 9


class Exposure(IntEnum):
    PATIENT_DATA = 0
    PASSWORD = 1


# What is filled in from the packet. `to_client` makes its receiver the `src`, so that `src` is the client.
FROM_PACKET = dict.fromkeys(
    ("tick", "time", "src_high", "src_low", "dst_high", "dst_low", "src_mac", "dst_mac"), "i8"
)
FROM_PACKET |= {"src_port": "u2", "dst_port": "u2", "vlan": "u2", "app": "u1", "to_client": "?"}

MESSAGE = record(
    **FROM_PACKET,
    address_high="i8",
    address_low="i8",
    mac="i8",
    digest="i8",
    value="i8",
    code="u2",
    kind="u1",
)

MAX_TEXT_BYTES = 255
MAX_LINE_BYTES = 3 * MAX_TEXT_BYTES + 1
CURSOR = record(
    **dict.fromkeys(("rows", "text", "line_start", "packet_start", "statements", "packet_statements"), "i8"),
    lost="i8",
    secret="i8",
    # About the packet in hand. `sender` and `receiver` are digests, and `port` is the service's.
    **dict.fromkeys(
        ("tick", "time", "src_high", "src_low", "dst_high", "dst_low", "sender", "receiver", "port"), "i8"
    ),
)
_HEX = literal(b"0123456789ABCDEF")
_NEWLINE, _PERCENT = b"\n%"


class Outbox(NamedTuple):
    """Each message has one line of `text`, percent-encoded and most often empty."""

    cursor: Table
    messages: Table
    text: Bytes
    statements: Table
    told: Table  # when each fact was last passed on


@subroutine
def emit(outbox: Outbox, kind: Kind) -> Record:
    """Start a message. When there is no room it takes the place of the last, which is counted as lost."""
    cursor = outbox.cursor[0]
    if cursor.rows == len(outbox.messages) or cursor.text + MAX_LINE_BYTES > len(outbox.text):
        retract(outbox)
        cursor.lost += 1
    message = outbox.messages[cursor.rows]
    cursor.rows += 1
    message.kind = kind.value
    message.address_high = message.address_low = message.mac = message.digest = message.value = 0
    message.code = 0
    message.to_client = False
    cursor.line_start = cursor.text
    outbox.text[cursor.text] = _NEWLINE
    cursor.text += 1
    return message


@inline
def retract(outbox: Outbox) -> None:
    """Take back the message that was last started."""
    outbox.cursor[0].rows -= 1
    outbox.cursor[0].text = outbox.cursor[0].line_start


@inline
def count(outbox: Outbox, kind: Kind) -> None:
    """Add one to the `value` of this packet's message of that kind."""
    cursor = outbox.cursor[0]
    if cursor.rows == cursor.packet_start or outbox.messages[cursor.rows - 1].kind != kind.value:
        emit(outbox, kind)
    outbox.messages[cursor.rows - 1].value += 1


@inline
def write_byte(outbox: Outbox, byte: Int) -> None:
    """Add to the text of the message that was last started."""
    cursor, text = outbox.cursor[0], outbox.text
    if cursor.text - cursor.line_start + 3 > MAX_LINE_BYTES:
        return
    at = np.uint64(cursor.text - 1)
    if 0x20 <= byte < 0x7F and byte != _PERCENT:
        text[at] = byte
        cursor.text += 1
    else:
        text[at] = _PERCENT
        text[cursor.text] = _HEX[byte >> 4]
        text[cursor.text + 1] = _HEX[byte & 0x0F]
        cursor.text += 3
    text[np.uint64(cursor.text - 1)] = _NEWLINE


@subroutine
def write_text(outbox: Outbox, text: Bytes) -> None:
    for at in range(min(len(text), MAX_TEXT_BYTES)):
        write_byte(outbox, u8(text, at))


@inline
def write_hex(outbox: Outbox, data: Bytes) -> None:
    for at in range(2 * len(data)):
        write_byte(outbox, u8(_HEX, u8(data, at // 2) >> (0 if at & 1 else 4) & 0x0F))
