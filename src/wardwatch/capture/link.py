"""Link layers and the tags between them and IP. Link types are those of the tcpdump.org registry."""

import numpy as np

from wardwatch.capture import layers
from wardwatch.capture.layers import stop, too_short
from wardwatch.capture.packets import LLDP, Fate
from wardwatch.errors import InputError
from wardwatch.kernels import Bytes, Int, Record, inline
from wardwatch.wire import be16, be32, be48, le16, le32, u8

_FIRST_LAYERS = {
    0: layers.LOOPBACK,
    1: layers.ETHERNET,
    9: layers.PPP,
    12: layers.ANY_IP,
    14: layers.ANY_IP,
    50: layers.PPP,
    101: layers.ANY_IP,
    104: layers.CISCO_HDLC,
    105: layers.WIFI,
    108: layers.LOOPBACK,
    113: layers.SLL,
    127: layers.RADIOTAP,
    228: layers.ANY_IP,
    229: layers.ANY_IP,
    253: layers.OTHER,  # netlink, which Linux offers among its network interfaces
    276: layers.SLL2,
}
_FIRST_LAYER_BY_TYPE = np.array([_FIRST_LAYERS.get(number, 0) for number in range(max(_FIRST_LAYERS) + 1)])
_UNSUPPORTED_NAMES = {
    6: "Token Ring",
    10: "FDDI",
    107: "Frame Relay",
    117: "pflog",
    119: "Prism",
    147: "USER0",
    187: "Bluetooth HCI",
    189: "USB",
    192: "PPI",
    195: "IEEE 802.15.4",
    197: "ERF",
    201: "Bluetooth HCI",
    220: "USB",
    227: "CAN",
    239: "NFLOG",
    249: "USB",
    251: "Bluetooth LE",
}
_ARPHRD_ETHER, _ARPHRD_NETLINK = 1, 824
_RADIOTAP_DATA_PAD = 0x20


def describe_unknown_link_type(link_type: int) -> str:
    name = f" ({_UNSUPPORTED_NAMES[link_type]})" if link_type in _UNSUPPORTED_NAMES else ""
    return f"link type {link_type}{name} is not supported"


def require_known_link_type(link_type: int) -> None:
    if link_type not in _FIRST_LAYERS:
        raise InputError(describe_unknown_link_type(link_type))


@inline
def first_layer(link_type: Int) -> Int:
    """Zero for a link type that we cannot read."""
    return _FIRST_LAYER_BY_TYPE[link_type] if link_type < len(_FIRST_LAYER_BY_TYPE) else 0


@inline
def ethernet(frame: Bytes, at: Int, packet: Record) -> tuple[Int, Int]:
    if at + 14 > len(frame):
        return too_short(packet)
    packet.dst_mac = be48(frame, at)
    packet.src_mac = be48(frame, at + 6)
    packet.vlan = 0
    return be16(frame, at + 12), at + 14


@inline
def other_link_layer(frame: Bytes, at: Int, layer: Int, packet: Record) -> tuple[Int, Int]:
    if layer == layers.LLDP_FRAME:
        packet.protocol, packet.payload_start, packet.payload_captured = LLDP, at, max(0, len(frame) - at)
        packet.src_high = packet.src_low = packet.dst_high = packet.dst_low = packet.src_port = (
            packet.dst_port
        ) = 0
    tagged = layer in layers.VLAN_TAGS
    llc = layer <= layers.MAX_802_3_LENGTH or layer == layers.LLC
    mpls = layer in (layers.MPLS, layers.MPLS_MULTICAST)
    if not (
        tagged or llc or mpls or layer in (layers.PPP, layers.PPPOE) or layers.LLC < layer < layers.OTHER
    ):
        return stop(packet, Fate.NOT_IP)
    if at + 8 > len(frame):  # every one of these headers, with the start of what it carries, is longer
        return stop(packet, Fate.NOT_IP) if llc or layer == layers.PPP else too_short(packet)
    if tagged:
        packet.vlan = be16(frame, at) & 0x0FFF
        return be16(frame, at + 2), at + 4
    if llc:
        return _snap(frame, at)
    if mpls:
        return _mpls(frame, at, layer)
    if layer == layers.ANY_IP:
        return layers.IPV6 if u8(frame, at) >> 4 == 6 else layers.IPV4, at
    if layer == layers.PPPOE:
        return layers.PPP, at + 6
    if layer == layers.PPP:
        return _ppp(frame, at)
    if layer == layers.CISCO_HDLC:
        return be16(frame, at + 2), at + 4
    if layer == layers.LOOPBACK:
        family = min(le32(frame, at), be32(frame, at))  # written in the capturing host's byte order
        is_ip = family in (2, 10, 23, 24, 28, 30) or be16(frame, at + 2) in (layers.IPV4, layers.IPV6)
        return layers.ANY_IP if is_ip else layers.OTHER, at + 4
    if layer == layers.RADIOTAP:
        return _radiotap(frame, at, packet)
    if layer == layers.WIFI:
        return _wifi(frame, at, packet, False)
    return _linux_cooked(frame, at, layer == layers.SLL2, packet)


@inline
def _snap(frame: Bytes, at: Int) -> tuple[Int, Int]:
    # Only these two organisation codes are followed by an EtherType (RFC 1042, IEEE 802.1H).
    carries_ethertype = be32(frame, at) == 0xAAAA0300 and be16(frame, at + 4) in (0, 0xF8)
    return be16(frame, at + 6) if carries_ethertype else layers.OTHER, at + 8


@inline
def _mpls(frame: Bytes, at: Int, layer: Int) -> tuple[Int, Int]:
    if not u8(frame, at + 2) & 1:
        return layer, at + 4
    version = u8(frame, at + 4) >> 4
    if version in (4, 6):
        return layers.ANY_IP, at + 4
    return layers.ETHERNET, at + (8 if version == 0 else 4)  # a pseudowire, with or without a control word


@inline
def _ppp(frame: Bytes, at: Int) -> tuple[Int, Int]:
    if be16(frame, at) == 0xFF03:
        at += 2
    compressed = u8(frame, at) & 1
    protocol = u8(frame, at) if compressed else be16(frame, at)
    return layers.ANY_IP if protocol in (0x21, 0x57) else layers.OTHER, at + 2 - compressed


@inline
def _linux_cooked(frame: Bytes, at: Int, version_2: bool, packet: Record) -> tuple[Int, Int]:
    length, protocol, device, address = (20, 0, 8, 12) if version_2 else (16, 14, 2, 6)
    if at + length > len(frame):
        return too_short(packet)
    if be16(frame, at + device) == _ARPHRD_NETLINK:
        return stop(packet, Fate.NOT_IP)
    if be16(frame, at + device) == _ARPHRD_ETHER and u8(frame, at + address - 1) == 6:
        packet.src_mac = be48(frame, at + address)
    return be16(frame, at + protocol), at + length


@inline
def _radiotap(frame: Bytes, at: Int, packet: Record) -> tuple[Int, Int]:
    end = at + le16(frame, at + 2)
    if end > len(frame):
        return too_short(packet)
    present = le32(frame, at + 4)
    field = at + 8
    while field + 4 <= end and u8(frame, field - 1) & 0x80:  # further words of presence bits
        field += 4
    if present & 1:  # the timer, aligned to its eight bytes, comes before the flags
        field = at + (field - at + 7 & ~7) + 8
    padded = present & 2 != 0 and field < end and u8(frame, field) & _RADIOTAP_DATA_PAD != 0
    return _wifi(frame, end, packet, padded)


@inline
def _wifi(frame: Bytes, at: Int, packet: Record, padded: bool) -> tuple[Int, Int]:
    if at + 2 > len(frame):
        return too_short(packet)
    kind, flags = u8(frame, at), u8(frame, at + 1)
    if kind & 0x4C != 0x08:  # management, control, or a data frame with no data
        return stop(packet, Fate.NOT_IP)
    if flags & 0x40:
        return stop(packet, Fate.ENCRYPTED_WIRELESS)
    to_ds, from_ds, qos = flags & 1, flags >> 1 & 1, kind >> 7
    addressed = 30 if to_ds and from_ds else 24
    length = addressed + (2 + 4 * (flags >> 7) if qos else 0)
    if at + length > len(frame):
        return too_short(packet)
    packet.dst_mac = be48(frame, at + (16 if to_ds else 4))
    packet.src_mac = be48(frame, at + (10 if not from_ds else 24 if to_ds else 16))
    body = at + (length + 3 & ~3 if padded else length)
    if qos and u8(frame, at + addressed) & 0x80:  # an aggregate, whose first subframe starts like 802.3
        return layers.ETHERNET, body
    return layers.LLC, body
