"""Follows a TCP connection: its handshake, its state, and what was sent twice or never seen."""

import numpy as np

from wardwatch.capture.packets import ACK, FIN, PSH, RST, SYN, TCP, URG
from wardwatch.flows.state import State
from wardwatch.kernels import Int, Record, inline
from wardwatch.wire import serial_difference

# A larger jump in sequence numbers is another connection or a forgery, not bytes that we missed.
MAX_MISSED_BYTES = 1 << 24


@inline
def starts_anew(flow: Record, side: Record, other: Record, packet: Record, is_reply: bool) -> bool:
    """Whether a packet opens another connection between the same two ports."""
    if not packet.flags & SYN:
        return False
    ended = (side.flags | other.flags) & (FIN | RST) != 0 and flow.established
    if packet.flags & ACK:
        return ended and other.packets == 0
    return ended or (not is_reply and side.has_seq and packet.seq != side.first_seq)


@inline
def follow(flow: Record, side: Record, packet: Record, is_reply: bool) -> None:
    flags = np.int64(packet.flags)
    side.flags |= flags
    flow.syn_count += flags & SYN != 0
    flow.ack_count += flags & ACK != 0
    flow.fin_count += flags & FIN != 0
    flow.rst_count += flags & RST != 0
    flow.psh_count += flags & PSH != 0
    flow.urg_count += flags & URG != 0
    role, time = flags & (SYN | ACK | RST), max(packet.time, 1)  # zero stands for not yet
    if role == ACK:
        flow.established = True
        if not is_reply and flow.syn_ack_time and not flow.ack_time:
            flow.ack_time = time
    elif role == SYN and not flow.syn_ack_time:
        flow.syn_time = time
    elif role == SYN | ACK and not flow.ack_time:
        flow.syn_ack_time = time
    if not flags & RST:
        _follow_sequence(side, packet)


@inline
def state_of(flow: Record, source: Record, destination: Record) -> Int:
    if flow.protocol != TCP or not flow.has_ports:
        return State.ANSWERED.value if destination.packets else State.UNANSWERED.value
    if flow.established:
        if source.flags & destination.flags & FIN:
            return State.CLOSED.value
        return State.RESET.value if (source.flags | destination.flags) & RST else State.ESTABLISHED.value
    if destination.flags & SYN:
        return State.HALF_OPEN.value
    return State.REFUSED.value if destination.flags & RST else State.UNANSWERED.value


@inline
def _follow_sequence(side: Record, packet: Record) -> None:
    length = np.int64(packet.payload_bytes) + (packet.flags & SYN != 0) + (packet.flags & FIN != 0)
    end = (np.int64(packet.seq) + length) & 0xFFFFFFFF
    ahead = serial_difference(packet.seq, side.next_seq)
    if (
        not side.has_seq
        or abs(ahead) > MAX_MISSED_BYTES
        or (packet.flags & SYN and packet.seq != side.first_seq)
    ):
        if not side.has_seq:
            side.window = packet.window
        side.has_seq = True
        side.first_seq = packet.seq
        side.next_seq = side.hole_start = side.hole_end = end
    elif ahead >= 0:
        if ahead > 0:
            side.missing_bytes += ahead
            side.hole_start = side.next_seq
            side.hole_end = packet.seq
        side.next_seq = end
    elif serial_difference(packet.seq, side.hole_start) >= 0 and serial_difference(side.hole_end, end) >= 0:
        side.missing_bytes = max(0, side.missing_bytes - length)
        if packet.seq == side.hole_start:
            side.hole_start = end
        else:
            side.hole_end = packet.seq
    else:
        keep_alive = ahead == -1 and length <= 1 and not packet.flags & (SYN | FIN)
        side.retransmissions += length > 0 and not keep_alive
        if ahead + length > 0:
            side.next_seq = end
