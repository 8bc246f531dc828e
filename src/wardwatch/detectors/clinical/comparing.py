"""The base of detectors that compare statements with earlier ones, in a kernel with a table of fixed size."""

from abc import abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from wardwatch.capture.packets import NO_MAC
from wardwatch.detectors.clinical.rare import RareDetector
from wardwatch.flows.traffic import Traffic
from wardwatch.kernels import Int, Record, Table, inline, record
from wardwatch.protocols.messages import FROM_PACKET
from wardwatch.settings import Settings
from wardwatch.wire import mix

_WAYS = 4  # slots that one key may take

# How an entry remembers a host. Every entry also has a `key` and the `tick` of its last use.
HOST = {"high": "i8", "low": "i8", "mac": "i8", "ttl": "u1"}
# `src` is the suspect. What `sign` means is up to the detector.
VERDICT = record(**FROM_PACKET, device_high="i8", device_low="i8", weight="i4", sign="u1")
_COUNTS = record(verdicts="i8", evicted="i8")


class Memory(NamedTuple):
    entries: Table  # the last row stays blank, to clear others with
    counts: Table
    verdicts: Table


class ComparingDetector(RareDetector):
    entry: ClassVar[np.dtype]
    slots: ClassVar[int] = 1 << 16

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._entries, self._counts = np.zeros(self.slots + 1, self.entry), np.zeros(1, _COUNTS)

    @abstractmethod
    def compare(self, statements: Table, memory: Memory) -> None:
        """Call the kernel, which gives each statement at most one verdict."""

    @property
    def evicted(self) -> int:
        return super().evicted + int(self._counts[0].evicted)

    def pick(self, traffic: Traffic) -> Table:
        statements = traffic.inspected.statements
        verdicts = np.empty(len(statements), VERDICT)
        self._counts[0].verdicts = 0
        if len(statements):
            self.compare(statements, Memory(self._entries, self._counts, verdicts))
        return verdicts[: self._counts[0].verdicts].copy()


@inline
def look_up(memory: Memory, key: Int) -> Record:
    """The entry with this key, or else a blank one that must stay so."""
    first = key & (len(memory.entries) - 1 - _WAYS)
    for slot in range(first, first + _WAYS):
        if memory.entries[slot].key == key:
            return memory.entries[slot]
    return memory.entries[-1]


@inline
def recall(memory: Memory, key: Int, tick: Int, useful_ticks: Int) -> Record:
    """The entry with this key, which starts blank if it is new or has lain unused for longer than is useful."""
    slot = first = key & (len(memory.entries) - 1 - _WAYS)
    for way in range(first, first + _WAYS):
        if memory.entries[way].key == key:
            slot = way
            break
        if memory.entries[way].tick < memory.entries[slot].tick:
            slot = way
    entry = memory.entries[slot]
    useful = entry.key != 0 and tick - entry.tick <= useful_ticks
    if entry.key != key or not useful:
        memory.counts[0].evicted += int(useful)
        memory.entries[slot] = memory.entries[-1]
    entry.key, entry.tick = key, tick
    return entry


@inline
def at_sender(digest: Int, statement: Record) -> Int:
    return mix(mix(digest, statement.src_high), statement.src_low)


@inline
def at_receiver(digest: Int, statement: Record) -> Int:
    return mix(mix(digest, statement.dst_high), statement.dst_low)


@inline
def note_sender(entry: Record, statement: Record) -> None:
    entry.high, entry.low, entry.mac, entry.ttl = (
        statement.src_high,
        statement.src_low,
        statement.src_mac,
        statement.ttl,
    )


@inline
def has_address(entry: Record, statement: Record) -> bool:
    return entry.high == statement.src_high and entry.low == statement.src_low


@inline
def has_path(entry: Record, statement: Record) -> bool:
    return entry.mac == statement.src_mac and entry.ttl == statement.ttl


@inline
def is_renumbered(entry: Record, statement: Record) -> bool:
    """Whether the sender is the remembered host by its MAC, which only holds if no router lies between."""
    return has_path(entry, statement) and entry.mac != NO_MAC and entry.ttl in (32, 64, 128, 255)


@inline
def accuse(memory: Memory, statement: Record, device: Record, weight: Int, sign: Int) -> Record:
    """Give a verdict on a statement's sender, about the host that the entry `device` remembers."""
    verdict = memory.verdicts[memory.counts[0].verdicts]
    memory.counts[0].verdicts += 1
    verdict.tick, verdict.time, verdict.app = statement.tick, statement.time, statement.app
    verdict.src_high, verdict.src_low, verdict.src_mac = (
        statement.src_high,
        statement.src_low,
        statement.src_mac,
    )
    verdict.dst_high, verdict.dst_low = statement.dst_high, statement.dst_low
    verdict.src_port, verdict.dst_port = statement.src_port, statement.dst_port
    verdict.device_high, verdict.device_low, verdict.weight, verdict.sign = (
        device.high,
        device.low,
        weight,
        sign,
    )
    return verdict
