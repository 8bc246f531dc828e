"""A worker's part in a scan of captures: it reads a leg ahead, and meters and inspects it when the baton comes."""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from operator import itemgetter

import numpy as np

from wardwatch.capture.network import FIRST_FRAGMENT, FRAGMENT_SLOTS
from wardwatch.capture.packets import Fate, PacketBatch
from wardwatch.capture.reader import Reading
from wardwatch.cluster.citing import CITATION, CitingInspector
from wardwatch.cluster.legs import Route
from wardwatch.cluster.packing import Packed, clear_padding, pack, unpack
from wardwatch.flows.meter import Meter, Metered
from wardwatch.flows.state import NONE
from wardwatch.flows.summary import Summary, summarise
from wardwatch.flows.traffic import Traffic, observe
from wardwatch.kernels import Bytes, Table
from wardwatch.threads import in_background

READ_AHEAD_BYTES = 768 << 20  # unpacked and decoded

Legs = tuple[tuple[int, int], ...]  # the numbers of the first batch and the first capture of each


@dataclass(frozen=True)
class Baton:
    """All that one machine would remember at the start of a leg, but for payloads."""

    tables: Packed
    begun: Traffic  # the rows of a run that is not full yet, so that detectors get the same runs
    warnings: list[str]
    damage: list[str]
    citations: Table = field(default_factory=lambda: np.empty(0, CITATION))
    fragments: Table = field(default_factory=lambda: np.zeros(FRAGMENT_SLOTS, FIRST_FRAGMENT))
    legs: Legs = ((0, 0),)  # so far, and then this one
    head: int = 0  # batches of this leg that are dealt with already
    bytes_read: int = 0

    @property
    def first_capture(self) -> int:
        return self.legs[-1][1]


@dataclass(frozen=True)
class Step:
    traffic: Traffic
    summary: Summary
    bytes_read: int


class _RelayMeter(Meter):
    hands_over = False

    def finish(self) -> Iterator[Metered]:
        return iter(()) if self.hands_over else super().finish()

    def put_back(self, metered: Metered) -> None:
        """Undo `take`."""
        for room, rows in zip(self._output, (metered.activity, *metered.closed), strict=True):
            room[: len(rows)] = rows
        self.totals.reports, self.totals.closed = len(metered.activity), len(metered.closed[0])


class Runner:
    def __init__(self, route: Route, first_capture: int, flows: bool, batch_rows: int) -> None:
        self._route, self._first_capture = route, first_capture
        self._meter = _RelayMeter(activity=True, closed=flows, batch_rows=batch_rows)
        self._inspector = CitingInspector(batch_rows)
        self._head: list[Bytes] = []

    def first_baton(self, reading: Reading) -> Baton:
        """It fixes the keys of the hashes, so that a leg that is run again gives the same."""
        return Baton(pack(self._tables()), self._take(), reading.warnings, reading.damage)

    def prepare(self) -> None:
        self._open(Reading())
        self._ahead += _up_to(self._unread, READ_AHEAD_BYTES)

    def items(self, baton: Baton) -> Iterator[Step | Baton]:
        """The leg's traffic, and then the baton if a leg follows."""
        self._baton = baton
        self._join_fragments()
        self._reading.warnings[:0], self._reading.damage[:0] = baton.warnings, baton.damage
        self._meter.memory.buckets[:] = 0  # the one large table that does not start blank
        unpack(baton.tables, self._tables())
        self._reading.bytes_read += baton.bytes_read
        self._meter.put_back(baton.begun.metered)
        self._inspector.put_back(baton.begun.inspected)
        self._inspector.resume(baton.citations, partial(_reread, self._route, baton.legs, self._head))
        for traffic in observe(self._batches(), self._meter, self._inspector):
            summary = summarise(self._meter, self._reading, self._inspector.losses)
            yield Step(_cleared(traffic), summary, self._reading.bytes_read)
        if self._meter.hands_over:
            yield self._hand_over()

    def _tables(self) -> list[Table]:
        return [*self._meter.memory, *self._inspector.tables()]

    def _take(self) -> Traffic:
        return _cleared(Traffic(0, self._meter.take(), self._inspector.take()))

    def _open(self, reading: Reading) -> None:
        self._reading, self._waiting = reading, self._route.waiting_from(self._first_capture, reading)
        self._unread = self._route.read_leg(self._waiting)
        self._ahead: deque[PacketBatch] = deque()

    def _join_fragments(self) -> None:
        """Reading ahead could not know the ports of a datagram that began in an earlier leg."""
        earlier, own = self._baton.fragments, self._reading.fragments
        unmetered = (batch.packets for batch in islice(self._ahead, self._baton.head, None))
        if earlier["datagram"].any() and any(map(_lacks_ports, unmetered)):
            self._open(Reading(fragments=earlier.copy()))
        else:
            np.copyto(own, earlier, where=own["datagram"] == 0)

    def _batches(self) -> Iterator[PacketBatch]:
        ahead = (self._ahead.popleft() for _ in range(len(self._ahead)))
        own = chain(ahead, in_background(self._unread))
        self._head += [batch.data for batch in islice(own, self._baton.head)]
        yield from own
        if self._waiting.first:
            start = self._inspector.batches, self._waiting.taken
            self._next = replace(
                self._baton, fragments=self._reading.fragments, legs=(*self._baton.legs, start)
            )
            following = self._route.waiting_from(start[1], Reading(fragments=self._reading.fragments.copy()))
            with closing(self._route.read_leg(following)) as batches:
                yield from _up_to(batches, self._route.head_bytes)
            self._meter.hands_over = True

    def _hand_over(self) -> Baton:
        memory, totals = self._meter.memory, self._meter.totals
        is_open = memory.links["queue"][: totals.slots_used] != NONE
        # What is left of closed flows would travel with every later baton.
        memory.flows[np.flatnonzero(~is_open)] = memory.flows[-1]
        memory.sides[np.flatnonzero(~is_open.repeat(2))] = memory.sides[-1]
        citations = self._inspector.cite(is_open, int(totals.tick))
        return replace(
            self._next,
            begun=self._take(),
            tables=pack(self._tables()),
            bytes_read=self._reading.bytes_read,
            warnings=self._reading.warnings,
            damage=self._reading.damage,
            citations=citations,
            head=self._inspector.batches - self._next.legs[-1][0],
        )


def _reread(route: Route, legs: Legs, head: list[Bytes], numbers: set[int]) -> Iterator[tuple[int, Bytes]]:
    """No method: a cycle of references would keep a finished leg in memory until Python collects garbage."""
    *earlier, (own_first, _) = legs
    yield from enumerate(head, own_first)
    for leg in {bisect_right(legs, number, key=itemgetter(0)) - 1 for number in numbers}:
        if leg < len(earlier):
            first_batch, first_capture = earlier[leg]
            batches = route.read_leg(route.waiting_from(first_capture, Reading()))
            yield from enumerate((batch.data for batch in batches), first_batch)


def _cleared(traffic: Traffic) -> Traffic:
    metered, inspected = traffic.metered, traffic.inspected
    for rows in (metered.activity, *metered.closed, inspected.rows, inspected.statements):
        clear_padding(rows)
    return traffic


def _up_to(batches: Iterator[PacketBatch], most_bytes: int) -> Iterator[PacketBatch]:
    while most_bytes > 0 and (batch := next(batches, None)):
        most_bytes -= batch.data.nbytes + batch.packets.nbytes
        yield batch


def _lacks_ports(packets: Table) -> bool:
    fragments = packets[packets["later_fragment"]]
    return bool((~fragments["has_ports"] & (fragments["fate"] == Fate.USED)).any())
