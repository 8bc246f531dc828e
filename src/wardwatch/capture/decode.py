"""Walks each frame's headers, from its link layer to its innermost IP or ARP packet."""

from wardwatch.capture import layers
from wardwatch.capture.link import ethernet, first_layer, other_link_layer
from wardwatch.capture.network import arp, ip
from wardwatch.capture.packets import NO_MAC, Fate
from wardwatch.capture.tunnels import TUNNELS, tunnel
from wardwatch.kernels import Bytes, Int, Record, Table, inline, kernel

MAX_LAYERS = 32


@kernel
def decode_frames(data: Bytes, frames: Table, packets: Table, fragments: Table) -> int:
    """Returns the link type of a frame that could not be read for that reason, or -1."""
    unknown_link_type = -1
    for row in range(len(frames)):
        frame, packet = frames[row], packets[row]
        packet.time = frame.time
        packet.frame_bytes = max(frame.length, frame.captured)
        packet.truncated = frame.length > frame.captured
        packet.later_fragment = False
        packet.src_mac = packet.dst_mac = NO_MAC
        packet.protocol = packet.vlan = packet.flags = packet.window = packet.seq = packet.ack = 0
        packet.payload_start = packet.payload_captured = 0
        packet.fate = Fate.USED.value
        layer = first_layer(frame.link_type)
        if layer:
            _decode(data[frame.start : frame.start + frame.captured], layer, packet, fragments)
        else:
            packet.fate = Fate.UNKNOWN_LINK_TYPE.value
            unknown_link_type = frame.link_type
        packet.payload_start += frame.start
        if packet.src_mac == 0:  # loopback devices pose as Ethernet with both addresses zero
            packet.src_mac = packet.dst_mac = NO_MAC
    return unknown_link_type


@inline
def _decode(frame: Bytes, layer: Int, packet: Record, fragments: Table) -> None:
    at = 0
    for _ in range(MAX_LAYERS):
        if layer == layers.ETHERNET:
            layer, at = ethernet(frame, at, packet)
        if layer == layers.IPV4 or layer == layers.IPV6:
            layer, at = ip(frame, at, layer, packet, fragments)
        elif layer == layers.ARP_FRAME:
            layer, at = arp(frame, at, packet)
        elif layer in TUNNELS:
            layer, at = tunnel(frame, at, layer, packet)
        elif layer != layers.DONE and layer != layers.ETHERNET:
            layer, at = other_link_layer(frame, at, layer, packet)
        if layer == layers.DONE:
            return
    packet.fate = Fate.NESTED_TOO_DEEP.value
