"""What the meter remembers between packets. All of it lies in fixed arrays, so memory cannot grow."""

import secrets
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from wardwatch.capture.packets import Fate
from wardwatch.flows.clock import CLOCKS
from wardwatch.kernels import Table, record
from wardwatch.wire import ADDRESSES

MAX_OPEN_FLOWS = 1 << 18
RECENT_SLOTS = 1 << 14
PRESENCE_SLOTS, ATTEMPT_SLOTS = 1 << 16, 1 << 13
NONE = -1


class State(IntEnum):
    UNANSWERED = 0
    ANSWERED = 1  # any protocol but TCP
    REFUSED = 2
    HALF_OPEN = 3
    ESTABLISHED = 4
    CLOSED = 5
    RESET = 6


FLAG_COUNTS = {f"{flag}_count": "u4" for flag in ("syn", "ack", "fin", "rst", "psh", "urg")}

FLOW = record(
    **ADDRESSES,
    src_port="u2",
    dst_port="u2",
    protocol="u2",
    vlan="u2",
    last_tick="i8",
    unreported_since="i8",
    syn_time="i8",
    syn_ack_time="i8",
    ack_time="i8",
    **FLAG_COUNTS,
    has_ports="?",
    to_group="?",
    established="?",
    mac_changed="?",
    reported="?",
)

# One direction of a flow: the source's at twice the flow's slot, and the destination's after it.
SIDE = record(
    mac="i8",
    first="i8",
    last="i8",
    packets="i8",
    bytes="i8",
    ip_bytes="i8",
    payload_bytes="i8",
    missing_bytes="i8",
    size_squares="f8",
    gap_squares="f8",
    gap_sum="i8",
    gap_min="i8",
    gap_max="i8",
    active_gap_sum="i8",
    active_gaps="u4",
    size_min="u4",
    size_max="u4",
    retransmissions="u4",
    first_seq="u4",
    next_seq="u4",
    hole_start="u4",
    hole_end="u4",
    unreported_packets="u4",
    unreported_syns="u4",
    unreported_bytes="u4",
    unreported_payload="u4",
    window="u2",
    ttl_min="u1",
    ttl_max="u1",
    flags="u1",
    has_seq="?",
)

# A slot's place in its hash chain and in its queue, apart from the flow so that walking them stays in cache.
LINK = record(due="i8", hash="u4", chained="i4", before="i4", after="i4", queue="i4")
QUEUE = record(head="i4", tail="i4")
# A flow with news waits in the first queue for its report, and then in one of the others for its timeout.
WITH_NEWS, ENDED, WAITING, DATAGRAMS, CONNECTED = range(5)

RECENT_PACKET = record(time="i8", digest="u4", path="u4", receiver="u4", copies="u4")
PRESENCE = record(address="i8", sent="i8", answered="i8", answered_in="u1", attempts="u1")
# The latest burst of attempts in vain at one port of one address, and how often their source changed.
ATTEMPTS = record(key="i8", tick="i8", source="i8", count="u4", changes="u4")

METER = record(
    seed="i8",
    sample="i8",
    tick="i8",  # seconds on a clock that only runs forward
    target_tick="i8",  # where that clock will stand once the flows due until then are settled
    second="i8",  # of the last packet
    first_time="i8",
    last_time="i8",
    packets="i8",
    bytes="i8",
    truncated="i8",
    one_way="i8",
    flows="i8",
    evicted="i8",
    slots_used="i8",
    free_slot="i8",
    reports="i8",  # rows written to the output in hand
    closed="i8",
    packet_admitted="?",
)


class Memory(NamedTuple):
    meter: Table
    flows: Table
    sides: Table
    links: Table
    buckets: Table
    queues: Table
    recent: Table
    presence: Table
    attempts: Table
    clock_offsets: Table
    fates: Table


def new_memory(capacity: int, sample: int, reporting: bool) -> Memory:
    meter = np.zeros(1, METER)
    meter["seed"] = secrets.randbits(63)  # so that traffic cannot aim at one hash chain
    meter["sample"] = sample
    meter["free_slot"] = NONE
    return Memory(
        meter=meter,
        flows=np.zeros(capacity + 1, FLOW),  # the last row stays blank, to clear others with
        sides=np.zeros(2 * capacity + 1, SIDE),
        links=np.zeros(capacity, LINK),
        buckets=np.full(1 << capacity.bit_length(), NONE, np.int32),
        queues=np.full(CONNECTED + 1, NONE, QUEUE),
        recent=np.zeros(RECENT_SLOTS, RECENT_PACKET),
        presence=np.zeros(PRESENCE_SLOTS if reporting else 0, PRESENCE),
        attempts=np.zeros(ATTEMPT_SLOTS, ATTEMPTS),
        clock_offsets=np.zeros(CLOCKS, np.int64),
        fates=np.zeros(len(Fate), np.int64),
    )
