"""The table of open flows: a chained hash table whose slots also stand in queues by age."""

from wardwatch.flows.state import NONE, Memory
from wardwatch.kernels import Int, Record, inline
from wardwatch.prefetch import prefetch
from wardwatch.wire import mix


@inline
def flow_hash(seed: Int, packet: Record) -> Int:
    """The same in both directions. VLANs are left out, as mirror ports often tag one direction only."""
    seed = mix(seed, packet.protocol)
    source = mix(mix(mix(seed, packet.src_high), packet.src_low), packet.src_port)
    destination = mix(mix(mix(seed, packet.dst_high), packet.dst_low), packet.dst_port)
    return mix(min(source, destination), max(source, destination)) & 0xFFFFFFFF


@inline
def look_up(memory: Memory, key: Int, packet: Record) -> tuple[Int, bool]:
    """The slot of the packet's flow or NONE, and whether the packet comes from the flow's destination."""
    slot = memory.buckets[key & (len(memory.buckets) - 1)]
    while slot != NONE:
        flow = memory.flows[slot]
        if memory.links[slot].hash == key and flow.protocol == packet.protocol:
            if _is_src(flow, packet.src_high, packet.src_low, packet.src_port) and _is_dst(
                flow, packet.dst_high, packet.dst_low, packet.dst_port
            ):
                return slot, False
            if _is_dst(flow, packet.src_high, packet.src_low, packet.src_port) and _is_src(
                flow, packet.dst_high, packet.dst_low, packet.dst_port
            ):
                return slot, True
        slot = memory.links[slot].chained
    return slot, False


@inline
def prefetch_slot(memory: Memory, slot: Int) -> None:
    prefetch(memory.links, slot)
    prefetch(memory.flows, slot)
    prefetch(memory.sides, 2 * slot)
    prefetch(memory.sides, 2 * slot + 1)


@inline
def prefetch_queue(memory: Memory, head: Int) -> None:
    """For the two flows that stand behind the one being settled."""
    second = memory.links[head].after
    if second != NONE:
        prefetch(memory.buckets, memory.links[second].hash & (len(memory.buckets) - 1))
        prefetch_slot(memory, memory.links[second].after)


@inline
def is_full(memory: Memory) -> bool:
    return memory.meter[0].free_slot == NONE and memory.meter[0].slots_used == len(memory.links)


@inline
def insert(memory: Memory, key: Int) -> Int:
    """Take a cleared slot, which stands in no queue yet. The table must not be full."""
    meter = memory.meter[0]
    slot = meter.free_slot
    if slot == NONE:
        slot = meter.slots_used
        meter.slots_used += 1
    else:
        meter.free_slot = memory.links[slot].chained
    prefetch_slot(memory, meter.free_slot)
    bucket = key & (len(memory.buckets) - 1)
    link = memory.links[slot]
    link.hash = key
    link.chained = memory.buckets[bucket]
    link.queue = NONE
    memory.buckets[bucket] = slot
    memory.flows[slot] = memory.flows[-1]
    memory.sides[2 * slot] = memory.sides[2 * slot + 1] = memory.sides[-1]
    return slot


@inline
def remove(memory: Memory, slot: Int) -> None:
    _leave_queue(memory, slot)
    link = memory.links[slot]
    bucket = link.hash & (len(memory.buckets) - 1)
    other = memory.buckets[bucket]
    if other == slot:
        memory.buckets[bucket] = link.chained
    else:
        while memory.links[other].chained != slot:
            other = memory.links[other].chained
        memory.links[other].chained = link.chained
    link.chained = memory.meter[0].free_slot
    memory.meter[0].free_slot = slot


@inline
def join_queue(memory: Memory, slot: Int, number: Int, due: Int) -> None:
    _leave_queue(memory, slot)
    link, queue = memory.links[slot], memory.queues[number]
    link.queue = number
    link.due = due
    link.before = queue.tail
    link.after = NONE
    if queue.tail == NONE:
        queue.head = slot
    else:
        memory.links[queue.tail].after = slot
    queue.tail = slot


@inline
def _leave_queue(memory: Memory, slot: Int) -> None:
    link = memory.links[slot]
    if link.queue == NONE:
        return
    if link.before == NONE:
        memory.queues[link.queue].head = link.after
    else:
        memory.links[link.before].after = link.after
    if link.after == NONE:
        memory.queues[link.queue].tail = link.before
    else:
        memory.links[link.after].before = link.before


@inline
def _is_src(flow: Record, high: Int, low: Int, port: Int) -> bool:
    return flow.src_low == low and flow.src_port == port and flow.src_high == high


@inline
def _is_dst(flow: Record, high: Int, low: Int, port: Int) -> bool:
    return flow.dst_low == low and flow.dst_port == port and flow.dst_high == high
