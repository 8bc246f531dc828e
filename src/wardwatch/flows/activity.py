"""Activity: what an open flow did since it was last reported. Detectors read these rows."""

from wardwatch.capture.packets import ARP
from wardwatch.flows.state import Memory, State
from wardwatch.flows.statistics import copy_endpoints, time_span
from wardwatch.flows.tcp import state_of
from wardwatch.kernels import Int, Record, Table, inline, record
from wardwatch.wire import mix

PRESENT_FOR_TICKS = 3600
_CROWD = 200

ACTIVITY = record(
    tick="i8",
    first="i8",
    last="i8",
    src_high="i8",
    src_low="i8",
    dst_high="i8",
    dst_low="i8",
    src_mac="i8",
    dst_mac="i8",
    # Counts are of what is new in this report; flags and state are of the whole flow so far.
    src_packets="u4",
    dst_packets="u4",
    src_bytes="u4",
    dst_bytes="u4",
    src_payload="u4",
    dst_payload="u4",
    src_port="u2",
    dst_port="u2",
    protocol="u2",
    src_flags="u1",
    dst_flags="u1",
    state="u1",
    src_ttl="u1",
    is_new="?",
    has_ports="?",
    to_group="?",
    src_spoke="?",  # false where the capture holds only the replies
    src_addressed="?",  # the capture shows packets to the source, so an answer would have been seen
    dst_present="?",  # the destination has sent something lately, in any flow
    next_port="?",  # the last attempt in vain on the destination came from this source too, at another port
    in_crowd="?",  # one of a burst of such attempts on one port, from ever other sources
)


@inline
def add_news(side: Record, packet: Record) -> None:
    side.unreported_packets += 1
    side.unreported_bytes += packet.frame_bytes
    side.unreported_payload += packet.payload_bytes


@inline
def note_presence(memory: Memory, flow: Record, source: Record, destination: Record) -> tuple[Record, Record]:
    tick = memory.meter[0].tick & 0xFFFFFFFF
    src = _presence_of(memory.presence, flow.src_high, flow.src_low)
    dst = _presence_of(memory.presence, flow.dst_high, flow.dst_low)
    if source.packets:
        src.sent = tick
        if flow.protocol != ARP:  # requests are broadcast, so every mirror port shows them
            dst.addressed = tick
    if destination.packets:
        dst.sent = src.addressed = tick
    return src, dst


@inline
def report(memory: Memory, slot: Int, row: Record) -> None:
    flow, source, destination = memory.flows[slot], memory.sides[2 * slot], memory.sides[2 * slot + 1]
    now = memory.meter[0].tick
    copy_endpoints(flow, row)
    row.tick = now
    row.first = flow.unreported_since
    row.last = time_span(source, destination)[1]
    row.src_packets, row.src_bytes, row.src_payload = _take_news(source)
    row.dst_packets, row.dst_bytes, row.dst_payload = _take_news(destination)
    row.src_mac, row.dst_mac = source.mac, destination.mac
    row.src_ttl = source.ttl_max
    row.src_flags = source.flags
    row.dst_flags = destination.flags
    row.state = state_of(flow, source, destination)
    row.is_new = not flow.reported
    row.has_ports = flow.has_ports
    row.to_group = flow.to_group
    row.src_spoke = source.packets > 0
    src, dst = note_presence(memory, flow, source, destination)
    row.src_addressed = _is_recent(src.addressed, now)
    row.dst_present = _is_recent(dst.sent, now)
    row.next_port = row.in_crowd = False
    if row.is_new and row.src_spoke and row.state != State.ANSWERED.value and not flow.established:
        _note_attempt(dst, src.address & 0xFFFFFFFF, now & 0xFFFFFFFF, row)
    flow.reported = True


@inline
def _note_attempt(target: Record, source: Int, tick: Int, row: Record) -> None:
    same_source, same_port = target.tried_by == source, target.tried_port == row.dst_port
    in_burst = same_port and tick - target.tried <= 1
    target.crowd = target.crowd + (not same_source) if in_burst else 0
    target.tried, target.tried_by, target.tried_port = tick, source, row.dst_port
    row.next_port = same_source and not same_port
    row.in_crowd = target.crowd >= _CROWD


@inline
def _take_news(side: Record) -> tuple[Int, Int, Int]:
    news = side.unreported_packets, side.unreported_bytes, side.unreported_payload
    side.unreported_packets = side.unreported_bytes = side.unreported_payload = 0
    return news


@inline
def _presence_of(presence: Table, high: Int, low: Int) -> Record:
    address = mix(mix(0, high), low)
    entry = presence[address & (len(presence) - 1)]
    if entry.address != address:
        entry.address = address
        entry.sent = entry.addressed = entry.tried = entry.tried_by = 0
    return entry


@inline
def _is_recent(tick: Int, now: Int) -> bool:
    return tick != 0 and (now - tick) & 0xFFFFFFFF < PRESENT_FOR_TICKS
