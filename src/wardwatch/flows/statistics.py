"""A flow's statistics: added to with each packet, and worked out when the flow closes."""

import math

import numpy as np

from wardwatch.capture.packets import NO_MAC, SECOND
from wardwatch.flows.state import FLAG_COUNTS
from wardwatch.flows.tcp import state_of
from wardwatch.kernels import Int, Record, inline, record
from wardwatch.wire import ADDRESSES

LONGEST_ACTIVE_GAP = SECOND  # a longer gap is idle time

CLOSED_FLOW = record(
    **ADDRESSES,
    start="i8",
    end="i8",
    tick="i8",
    last_tick="i8",
    duration="f4",
    syn_ack_time="f4",
    rtt="f4",
    **FLAG_COUNTS,
    src_port="u2",
    dst_port="u2",
    protocol="u2",
    vlan="u2",
    state="u1",
    has_ports="?",
    mac_changed="?",
)

CLOSED_SIDE = record(
    mac="i8",
    packets="i8",
    bytes="i8",
    ip_bytes="i8",
    payload_bytes="i8",
    missing_bytes="i8",
    retransmissions="u4",
    size_min="f4",
    size_max="f4",
    size_mean="f4",
    size_std="f4",
    gap_min="f4",
    gap_max="f4",
    gap_mean="f4",
    active_gap_mean="f4",
    jitter="f4",
    load="f4",
    window="u2",
    ttl_min="u1",
    ttl_max="u1",
    tcp_flags="u1",
)


@inline
def add_packet(flow: Record, side: Record, packet: Record) -> bool:
    """Returns whether the packet comes from another MAC than the first of its direction."""
    size = packet.ip_bytes
    if side.packets == 0:
        side.first = side.last = packet.time
        side.size_min = side.size_max = size
        side.ttl_min = side.ttl_max = packet.ttl
    else:
        gap = max(0, packet.time - side.last)  # a packet stamped before its forerunner came together with it
        side.gap_min = gap if side.packets == 1 else min(side.gap_min, gap)
        side.gap_max = max(side.gap_max, gap)
        side.gap_sum += gap
        side.gap_squares += float(gap) ** 2
        if gap < LONGEST_ACTIVE_GAP:
            side.active_gaps += 1
            side.active_gap_sum += gap
        side.first = min(side.first, packet.time)
        side.last = max(side.last, packet.time)
        side.size_min = min(side.size_min, size)
        side.size_max = max(side.size_max, size)
        side.ttl_min = min(side.ttl_min, packet.ttl)
        side.ttl_max = max(side.ttl_max, packet.ttl)
    if side.packets == 0 or side.mac == NO_MAC:
        side.mac = packet.src_mac
    mac_changed = packet.src_mac != side.mac and packet.src_mac != NO_MAC
    flow.mac_changed |= mac_changed
    flow.vlan = flow.vlan or packet.vlan
    side.packets += 1
    side.bytes += packet.frame_bytes
    side.ip_bytes += size
    side.payload_bytes += packet.payload_bytes
    side.size_squares += float(size) ** 2
    return mac_changed


@inline
def time_span(source: Record, destination: Record) -> tuple[Int, Int]:
    if not source.packets:
        return destination.first, destination.last
    if not destination.packets:
        return source.first, source.last
    return min(source.first, destination.first), max(source.last, destination.last)


@inline
def copy_endpoints(flow: Record, row: Record) -> None:
    row.src_high = flow.src_high
    row.src_low = flow.src_low
    row.dst_high = flow.dst_high
    row.dst_low = flow.dst_low
    row.src_port = flow.src_port
    row.dst_port = flow.dst_port
    row.protocol = flow.protocol


@inline
def summarise_flow(flow: Record, source: Record, destination: Record, row: Record) -> None:
    copy_endpoints(flow, row)
    row.start, row.end = time_span(source, destination)
    row.duration = (row.end - row.start) / SECOND
    row.syn_ack_time = _seconds_between(flow.syn_time, flow.syn_ack_time)
    row.rtt = _seconds_between(flow.syn_time, flow.ack_time)
    row.syn_count = flow.syn_count
    row.ack_count = flow.ack_count
    row.fin_count = flow.fin_count
    row.rst_count = flow.rst_count
    row.psh_count = flow.psh_count
    row.urg_count = flow.urg_count
    row.vlan = flow.vlan
    row.last_tick = flow.last_tick
    row.state = state_of(flow, source, destination)
    row.has_ports = flow.has_ports
    row.mac_changed = flow.mac_changed


@inline
def summarise_side(side: Record, duration: Int, row: Record) -> None:
    """NaN stands for a figure that takes more packets than there were."""
    row.mac = side.mac
    row.packets = side.packets
    row.bytes = side.bytes
    row.ip_bytes = side.ip_bytes
    row.payload_bytes = side.payload_bytes
    row.missing_bytes = side.missing_bytes
    row.retransmissions = side.retransmissions
    row.window = side.window
    row.ttl_min = side.ttl_min
    row.ttl_max = side.ttl_max
    row.tcp_flags = side.flags
    row.load = 8 * SECOND * float(side.bytes) / duration if duration else np.nan
    row.size_min = row.size_max = row.size_mean = row.size_std = np.nan
    row.gap_min = row.gap_max = row.gap_mean = row.jitter = np.nan
    row.active_gap_mean = side.active_gap_sum / side.active_gaps / SECOND if side.active_gaps else np.nan
    if side.packets:
        row.size_min = side.size_min
        row.size_max = side.size_max
        row.size_mean, row.size_std = _mean_and_deviation(side.ip_bytes, side.size_squares, side.packets)
    if side.packets > 1:
        mean, deviation = _mean_and_deviation(side.gap_sum, side.gap_squares, side.packets - 1)
        row.gap_min = side.gap_min / SECOND
        row.gap_max = side.gap_max / SECOND
        row.gap_mean = mean / SECOND
        row.jitter = deviation / SECOND


@inline
def _mean_and_deviation(total: Int, squares: float, count: Int) -> tuple[float, float]:
    mean = total / count
    return mean, math.sqrt(max(0.0, squares / count - mean * mean))


@inline
def _seconds_between(earlier: Int, later: Int) -> float:
    return max(0, later - earlier) / SECOND if earlier and later else np.nan
