"""What the meter has lately seen of each address and service, which tells a probe from a lost answer or a flood."""

from wardwatch.capture.packets import ARP, ICMP, ICMPV6, TCP, UDP
from wardwatch.flows.state import Memory, State
from wardwatch.kernels import Int, Record, Table, inline
from wardwatch.wire import mix

PRESENT_FOR_TICKS = 3600
_BURST_TICKS = 2
_PROBES_PER_PORT = 20  # a scan tries a port once or twice, and once more for each decoy
_CROWD = 200


@inline
def note_presence(memory: Memory, flow: Record, source: Record, destination: Record) -> tuple[Record, Record]:
    tick = memory.meter[0].tick
    src = _presence_of(memory.presence, flow.src_high, flow.src_low)
    dst = _presence_of(memory.presence, flow.dst_high, flow.dst_low)
    if source.packets:
        src.sent = tick
    if destination.packets:
        dst.sent = tick
        src.answered_in = src.answered_in * (tick - src.answered < PRESENT_FOR_TICKS) | _bit_of(flow.protocol)
        src.answered = tick
    return src, dst


@inline
def describe_surroundings(
    memory: Memory, flow: Record, source: Record, destination: Record, row: Record
) -> None:
    src, dst = note_presence(memory, flow, source, destination)
    row.src_answered = (
        src.answered_in & _bit_of(flow.protocol) != 0 and row.tick - src.answered < PRESENT_FOR_TICKS
    )
    row.dst_present = dst.sent != 0 and row.tick - dst.sent < PRESENT_FOR_TICKS
    row.one_of_few = row.in_crowd = False
    if row.is_new and row.src_spoke and row.state != State.ANSWERED.value and not row.dst_payload:
        key = mix(dst.address, flow.dst_port)
        service = memory.attempts[key & (len(memory.attempts) - 1)]
        if service.key != key or row.tick - service.tick > _BURST_TICKS:
            service.key, service.count, service.changes = key, 0, 0
        service.count += 1
        service.changes += service.source != src.address
        service.tick, service.source = row.tick, src.address
        src.attempts = min(src.attempts + 1, 2)
        row.one_of_few = service.count <= _PROBES_PER_PORT and src.attempts > 1
        row.in_crowd = service.changes > _CROWD and src.attempts == 1


@inline
def _presence_of(presence: Table, high: Int, low: Int) -> Record:
    address = mix(mix(0, high), low)
    entry = presence[address & (len(presence) - 1)]
    if entry.address != address:
        entry.address = address
        entry.sent = entry.answered = entry.answered_in = entry.attempts = 0
    return entry


@inline
def _bit_of(protocol: Int) -> Int:
    return (
        (protocol == TCP) + 2 * (protocol == UDP) + 4 * (protocol in (ICMP, ICMPV6)) + 8 * (protocol == ARP)
    )
