"""Activity: what an open flow did since it was last reported. Detectors read these rows."""

from wardwatch.capture.packets import SYN
from wardwatch.flows.presence import describe_surroundings
from wardwatch.flows.state import Memory
from wardwatch.flows.statistics import copy_endpoints, time_span
from wardwatch.flows.tcp import state_of
from wardwatch.kernels import Int, Record, inline, record
from wardwatch.wire import ADDRESSES

ACTIVITY = record(
    tick="i8",
    first="i8",
    last="i8",
    **ADDRESSES,
    src_mac="i8",
    dst_mac="i8",
    # Counts are of what is new in this report; flags and state are of the whole flow so far.
    src_packets="u4",
    dst_packets="u4",
    src_bytes="u4",
    dst_bytes="u4",
    src_payload="u4",
    dst_payload="u4",
    src_syns="u4",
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
    src_answered="?",  # the capture has lately shown an answer to the source in this protocol
    dst_present="?",  # the destination has sent something lately, in any flow
    one_of_few="?",  # an attempt in vain at a port that few try, from a source that has tried elsewhere too
    in_crowd="?",  # one of a burst of such attempts at one port, each from a source that tries nothing else
)


@inline
def add_news(side: Record, packet: Record) -> None:
    side.unreported_packets += 1
    side.unreported_syns += packet.flags & SYN != 0
    side.unreported_bytes += packet.frame_bytes
    side.unreported_payload += packet.payload_bytes


@inline
def report(memory: Memory, slot: Int, row: Record) -> None:
    flow, source, destination = memory.flows[slot], memory.sides[2 * slot], memory.sides[2 * slot + 1]
    copy_endpoints(flow, row)
    row.tick = memory.meter[0].tick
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
    row.src_syns, source.unreported_syns = source.unreported_syns, 0
    describe_surroundings(memory, flow, source, destination, row)
    flow.reported = True


@inline
def _take_news(side: Record) -> tuple[Int, Int, Int]:
    news = side.unreported_packets, side.unreported_bytes, side.unreported_payload
    side.unreported_packets = side.unreported_bytes = side.unreported_payload = 0
    return news
