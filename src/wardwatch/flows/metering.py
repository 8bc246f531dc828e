"""The meter's kernel: places each packet in its flow, and reports and closes flows as event time passes."""

from typing import NamedTuple

import numpy as np

from wardwatch.capture.packets import NO_MAC, SECOND, TCP, Fate, is_to_group
from wardwatch.flows import activity, table, tcp
from wardwatch.flows.clock import tick_for
from wardwatch.flows.copies import fate_of
from wardwatch.flows.direction import is_reply
from wardwatch.flows.presence import note_presence
from wardwatch.flows.state import CONNECTED, DATAGRAMS, ENDED, NONE, WAITING, WITH_NEWS, Memory, State
from wardwatch.flows.statistics import add_packet, summarise_flow, summarise_side
from wardwatch.kernels import Int, Record, Table, inline, kernel, record
from wardwatch.prefetch import prefetch
from wardwatch.wire import mix

# A tick is one second of event time.
REPORT_AFTER_TICKS = 2  # leaves every packet at least a second to be answered
# By queue. TCP keep-alives come every two hours by default, and SYN retries up to a minute apart.
TIMEOUT_TICKS = np.array([REPORT_AFTER_TICKS, 10, 65, 120, 3 * 3600])
# By queue: when the table is full, the flow that has been quiet for longest, less this, makes room.
_EVICTION_GRACE_TICKS = np.array([0, 0, 0, 60, 300])
END_OF_TIME = 1 << 62
_LOOK_AHEAD = 8  # packets

# What the meter found out about a packet, for the stage that reads payloads.
PLACEMENT = record(tick="i8", key="u4", slot="i4", is_reply="?", opens_flow="?", mac_changed="?", two_way="?")


class Output(NamedTuple):
    """Room for rows. A table of length zero is not wanted."""

    activity: Table
    closed: Table
    closed_sources: Table
    closed_destinations: Table


@kernel
def meter_packets(
    memory: Memory, packets: Table, start: int, until: int, placements: Table, output: Output
) -> int:
    """Meter the packets from `start` on, then let time pass up to the tick `until`.

    Returns the row to go on from once the full output has been taken, or -1 when all is done.
    """
    meter = memory.meter[0]
    row = start
    for ahead in range(start, min(start + _LOOK_AHEAD + 1, len(packets))):
        placements[ahead].key = table.flow_hash(meter.seed, packets[ahead])
    while _has_room(meter, output):
        # A step either settles one flow, for which there is now room in the output, or takes one packet.
        slot, queue = NONE, NONE
        if meter.tick < meter.target_tick:
            slot, queue = _next_due(memory)
        elif row == len(packets):
            if meter.tick >= until:
                return -1
            meter.target_tick = until
        elif not meter.packet_admitted:
            _look_ahead(memory, packets, placements, row)
            _admit(memory, packets[row])
        else:
            packet, placement = packets[row], placements[row]
            placement.tick = meter.tick
            if packet.fate == Fate.USED.value:
                slot, queue = _place(memory, packet, placement)
            if slot == NONE:
                meter.packet_admitted = False
                row += 1
        if slot != NONE:
            _settle(memory, slot, queue != WITH_NEWS, output)
    return row


@inline
def _has_room(meter: Record, output: Output) -> bool:
    return not (0 < len(output.activity) == meter.reports or 0 < len(output.closed) == meter.closed)


@inline
def _look_ahead(memory: Memory, packets: Table, placements: Table, row: Int) -> None:
    """Fetch what later packets will need: first their bucket, and a little later the flow that it names."""
    last_bucket = len(memory.buckets) - 1
    prefetch(packets, row + 3 * _LOOK_AHEAD)
    if row + _LOOK_AHEAD < len(packets):
        packet, placement = packets[row + _LOOK_AHEAD], placements[row + _LOOK_AHEAD]
        placement.key = table.flow_hash(memory.meter[0].seed, packet)
        prefetch(memory.buckets, placement.key & last_bucket)
        prefetch(memory.recent, packet.digest & (len(memory.recent) - 1))
        table.prefetch_slot(memory, memory.buckets[placements[row + _LOOK_AHEAD // 2].key & last_bucket])


@inline
def _admit(memory: Memory, packet: Record) -> None:
    """Count a packet, decide whether it is used, and wind the clock toward it."""
    meter = memory.meter[0]
    second = packet.time // SECOND
    if second != meter.second:
        meter.target_tick = tick_for(second, meter.target_tick, memory.clock_offsets)
        meter.second = second
    if packet.time:
        meter.first_time = min(meter.first_time or packet.time, packet.time)
        meter.last_time = max(meter.last_time, packet.time)
    if meter.sample > 1 and (mix(mix(0, meter.packets), 1) & 0xFFFFFFFF) % meter.sample:
        packet.fate = Fate.SAMPLED_OUT.value
    if packet.fate == Fate.USED.value:
        packet.fate = fate_of(packet, memory.recent)
    memory.fates[packet.fate] += 1
    meter.packets += 1
    meter.bytes += packet.frame_bytes
    meter.truncated += packet.truncated and not packet.later_fragment
    meter.packet_admitted = True


@inline
def _next_due(memory: Memory) -> tuple[Int, Int]:
    """Move the clock on to the next flow that is due by the target tick, or else to that tick."""
    meter = memory.meter[0]
    slot, queue, due = NONE, NONE, meter.target_tick
    for number in range(len(memory.queues)):
        head = memory.queues[number].head
        if head != NONE and memory.links[head].due < due:
            slot, queue, due = head, number, memory.links[head].due
    meter.tick = max(meter.tick, due)
    return slot, queue


@inline
def _place(memory: Memory, packet: Record, placement: Record) -> tuple[Int, Int]:
    """Add a packet to its flow, or return a flow that has to make way first, and the queue to treat it by."""
    meter = memory.meter[0]
    key = np.int64(placement.key)
    slot, reply = table.look_up(memory, key, packet)
    placement.opens_flow = slot == NONE
    if slot == NONE:
        if table.is_full(memory):
            return _choose_eviction(memory)
        slot, reply = table.insert(memory, key), is_reply(packet)
        _open(memory, slot, packet, reply)
    flow, side, other = memory.flows[slot], memory.sides[2 * slot + reply], memory.sides[2 * slot + 1 - reply]
    if packet.protocol == TCP and packet.has_ports and not packet.later_fragment:
        if not placement.opens_flow and tcp.starts_anew(flow, side, other, packet, reply):
            return slot, ENDED
        tcp.follow(flow, side, packet, reply)
    placement.mac_changed = add_packet(flow, side, packet)
    placement.slot = slot
    placement.is_reply = reply
    placement.two_way = other.packets > 0
    activity.add_news(side, packet)
    flow.last_tick = meter.tick
    if reply and side.packets == 1 and len(memory.presence):
        note_presence(memory, flow, other, side)
    if memory.links[slot].queue != WITH_NEWS:
        flow.unreported_since = packet.time
        table.join_queue(memory, slot, WITH_NEWS, meter.tick + REPORT_AFTER_TICKS - 1)
    return NONE, NONE


@inline
def _open(memory: Memory, slot: Int, packet: Record, reply: bool) -> None:
    flow = memory.flows[slot]
    sender = packet.src_high, packet.src_low, packet.src_port
    receiver = packet.dst_high, packet.dst_low, packet.dst_port
    flow.src_high, flow.src_low, flow.src_port = receiver if reply else sender
    flow.dst_high, flow.dst_low, flow.dst_port = sender if reply else receiver
    flow.protocol = packet.protocol
    flow.has_ports = packet.has_ports
    flow.to_group = is_to_group(packet)
    memory.sides[2 * slot + reply].mac = NO_MAC
    memory.sides[2 * slot + 1 - reply].mac = packet.dst_mac
    memory.meter[0].flows += 1


@inline
def _choose_eviction(memory: Memory) -> tuple[Int, Int]:
    slot, queue, oldest = NONE, NONE, END_OF_TIME
    for number in range(len(memory.queues)):
        head = memory.queues[number].head
        if head != NONE:
            age = memory.links[head].due - TIMEOUT_TICKS[number] + _EVICTION_GRACE_TICKS[number]
            if age <= oldest + 1:  # among equals, a flow that has been reported
                slot, queue, oldest = head, number, age
    memory.meter[0].evicted += queue != WITH_NEWS and queue != ENDED
    return slot, queue


@inline
def _settle(memory: Memory, slot: Int, close: bool, output: Output) -> None:
    """Report a flow's news; then close it, or let it wait for its timeout."""
    meter = memory.meter[0]
    flow, source, destination = memory.flows[slot], memory.sides[2 * slot], memory.sides[2 * slot + 1]
    table.prefetch_queue(memory, slot)
    if memory.links[slot].queue == WITH_NEWS and len(output.activity):
        activity.report(memory, slot, output.activity[meter.reports])
        meter.reports += 1
    if not close:
        queue = _queue_for(flow, tcp.state_of(flow, source, destination))
        table.join_queue(memory, slot, queue, flow.last_tick + TIMEOUT_TICKS[queue])
        return
    if not flow.to_group and not (source.packets and destination.packets):
        meter.one_way += source.packets + destination.packets
    if len(output.closed):
        row = output.closed[meter.closed]
        summarise_flow(flow, source, destination, row)
        summarise_side(source, row.end - row.start, output.closed_sources[meter.closed])
        summarise_side(destination, row.end - row.start, output.closed_destinations[meter.closed])
        row.tick = meter.tick
        meter.closed += 1
    table.remove(memory, slot)


@inline
def _queue_for(flow: Record, state: Int) -> Int:
    if state == State.ESTABLISHED.value:
        return CONNECTED
    if state in (State.CLOSED.value, State.RESET.value, State.REFUSED.value):
        return ENDED
    return DATAGRAMS if state == State.ANSWERED.value else WAITING
