"""Tunnels that carry mirrored or overlaid traffic: GRE, ERSPAN, VXLAN and Geneve."""

from wardwatch.capture import layers
from wardwatch.capture.layers import too_short
from wardwatch.kernels import Bytes, Int, Record, inline
from wardwatch.wire import be16, u8

TUNNELS = (layers.GRE, layers.ERSPAN_II, layers.ERSPAN_III, layers.VXLAN, layers.GENEVE)
_CARRIED_BY_GRE = (
    layers.IPV4,
    layers.IPV6,
    layers.ETHERNET,
    layers.MPLS,
    layers.PPP,
    layers.ERSPAN_II,
    layers.ERSPAN_III,
)
_VXLAN_PORTS, _GENEVE_PORT = (4789, 8472), 6081
_CHECKSUM, _ROUTING, _KEY, _SEQUENCE, _ACKNOWLEDGMENT = 0x8000, 0x4000, 0x2000, 0x1000, 0x0080


@inline
def opens_gre(frame: Bytes, at: Int) -> bool:
    """A GRE packet whose content we cannot read stays a packet of the GRE flow."""
    return at + 24 <= len(frame) and not be16(frame, at) & _ROUTING and be16(frame, at + 2) in _CARRIED_BY_GRE


@inline
def udp_tunnel(frame: Bytes, at: Int, port: Int) -> Int:
    """The tunnel whose header starts here, or DONE."""
    if port in _VXLAN_PORTS and at + 22 <= len(frame) and u8(frame, at) & 0x08 and u8(frame, at + 7) == 0:
        return layers.VXLAN
    if port == _GENEVE_PORT and at + 22 <= len(frame) and u8(frame, at) >> 6 == 0:
        return (
            layers.GENEVE
            if be16(frame, at + 2) in (layers.ETHERNET, layers.IPV4, layers.IPV6)
            else layers.DONE
        )
    return layers.DONE


@inline
def tunnel(frame: Bytes, at: Int, layer: Int, packet: Record) -> tuple[Int, Int]:
    if at + 12 > len(frame):
        return too_short(packet)
    if layer == layers.GRE:
        return _gre(frame, at)
    if layer == layers.GENEVE:
        return be16(frame, at + 2), at + 8 + 4 * (u8(frame, at) & 0x3F)
    if layer == layers.ERSPAN_III:
        carries_ip = u8(frame, at + 10) >> 2 & 0x1F == 2
        return layers.ANY_IP if carries_ip else layers.ETHERNET, at + 12 + 8 * (u8(frame, at + 11) & 1)
    return layers.ETHERNET, at + 8  # VXLAN and ERSPAN II


@inline
def _gre(frame: Bytes, at: Int) -> tuple[Int, Int]:
    flags, carried = be16(frame, at), be16(frame, at + 2)
    at += 4
    for option in (_CHECKSUM, _KEY, _SEQUENCE, _ACKNOWLEDGMENT):
        at += 4 if flags & option else 0
    if carried == layers.ERSPAN_II and not flags & _SEQUENCE:  # type I has no header of its own
        return layers.ETHERNET, at
    return carried, at
