"""An inspector that can move to another machine without its payloads: it cites them, and reads them again."""

from collections.abc import Callable, Iterator
from mmap import mmap

import numpy as np

from wardwatch.capture.packets import PacketBatch
from wardwatch.cluster.origins import (
    ABSENT,
    NEEDED,
    OFFSET_BITS,
    PRESENT,
    Origins,
    mark_comparable,
    mark_needed,
    note_origins,
)
from wardwatch.flows.inspector import Inspector, Messages
from wardwatch.flows.rewrites import RING_BYTES
from wardwatch.flows.state import MAX_OPEN_FLOWS
from wardwatch.flows.streams import BUFFER_BYTES
from wardwatch.kernels import Bytes, Table, record
from wardwatch.protocols import registry, telnet

# These bytes of the captures belong at this place in a buffer, or at this count of bytes written to the ring.
CITATION = record(origin="i8", length="i8", holder="i8", at="i8")
# Given the numbers of the batches that are needed, it yields the data of those and of any others at hand.
Rereader = Callable[[set[int]], Iterator[tuple[int, Bytes]]]


class CitingInspector(Inspector):
    def __init__(self, batch_rows: int) -> None:
        super().__init__(MAX_OPEN_FLOWS, batch_rows)
        self._streams, self._segments = self._state.streams, self._state.segments
        self._slots = len(self._segments.slots)
        self._origins = Origins(
            np.zeros(self._slots, np.int64),
            # Little of this is ever touched, and NumPy would ask for huge pages, which fill it all.
            np.frombuffer(mmap(-1, 8 * self._streams.content.size), np.int64).reshape(-1, BUFFER_BYTES),
            np.zeros(self._slots + len(self._streams.buffers), np.uint8),
        )
        self._absent = np.empty(0, CITATION)
        self._batches = np.zeros(1, np.int64)

    @property
    def batches(self) -> int:
        """How many of the timeline have been inspected, here and on other workers."""
        return int(self._batches[0])

    def tables(self) -> list[Table]:
        """All that it remembers, but for payloads."""
        tables = _flattened((self._state, self._cursor, self._facts_told, self._batches))
        payloads = (self._streams.content, self._segments.ring)
        return [table for table in tables if not any(table is payload for payload in payloads)]

    def add(self, batch: PacketBatch, placements: Table) -> Iterator[int]:
        held = self._streams, self._segments
        if len(self._absent) and mark_needed(*held, batch.packets, placements, self._origins.holders):
            self._fetch_needed()
        written = int(self._segments.written[0])
        yield from super().add(batch, placements)
        note_origins(*held, *batch, placements, self.batches, written, self._origins)
        self._batches += 1

    def put_back(self, messages: Messages) -> None:
        """Undo `take`."""
        outbox, cursor = self._outbox, self._cursor[0]
        for room, rows in zip((outbox.messages, outbox.text, outbox.statements), messages, strict=True):
            room[: len(rows)] = rows
        cursor.rows, cursor.text, cursor.statements = map(len, messages)

    def cite(self, is_open: Table, tick: int) -> Table:
        """Where its payloads lie. `is_open` tells, for each slot that the meter has used, if a flow has it."""
        talks = self._state.talks[: len(is_open)]
        talks[~is_open] = self._state.talks[-1]
        said = talks["telnet_said"]
        said[said != 0] = [telnet.without_text(one) for one in said[said != 0].tolist()]
        return np.concatenate([self._cite_segments(tick), np.array([*self._cite_buffers(is_open)], CITATION)])

    def resume(self, citations: Table, reread: Rereader) -> None:
        self._absent, self._reread = citations, reread
        self._origins.holders[citations["holder"]] = ABSENT
        in_ring = citations["holder"] < self._slots
        self._origins.of_segments[citations["holder"][in_ring]] = citations["origin"][in_ring]
        for origin, length, holder, at in citations[~in_ring].tolist():
            places = self._places(holder - self._slots)[at : at + length]
            self._origins.of_buffers[holder - self._slots, places] = np.arange(origin, origin + length)

    def _cite_segments(self, tick: int) -> Table:
        comparable = np.empty(self._slots, bool)
        mark_comparable(self._segments, tick, comparable)
        held = np.flatnonzero(comparable)
        origins, segments = self._origins.of_segments[held], self._segments.slots[held]
        return np.rec.fromarrays([origins, segments["length"], held, segments["start"]], CITATION)

    def _cite_buffers(self, is_open: Table) -> Iterator[tuple[int, int, int, int]]:
        for buffer, (owner, extent) in enumerate(self._streams.buffers[["owner", "extent"]].tolist()):
            owned = buffer and owner >= 0 and self._streams.streams[owner]["buffer"] == buffer
            if owned and is_open[owner // 2] and not registry.is_ignored(self._state.talks[owner // 2]):
                held = np.flatnonzero(self._streams.present[buffer, :extent])
                origins = self._origins.of_buffers[buffer, self._places(buffer)[held]]
                firsts = np.flatnonzero((np.diff(held, prepend=-2) != 1) | (np.diff(origins, prepend=0) != 1))
                for first, length in zip(firsts, np.diff(firsts, append=len(held)), strict=True):
                    yield origins[first], length, self._slots + buffer, held[first]

    def _places(self, buffer: int) -> Table:
        """Where the origin of each byte of a buffer is noted."""
        stream = self._streams.streams[self._streams.buffers[buffer]["owner"]]
        return (int(stream["wanted"]) + np.arange(self._streams.buffers[buffer]["extent"])) % BUFFER_BYTES

    def _fetch_needed(self) -> None:
        holders = self._origins.holders
        absent = self._absent[holders[self._absent["holder"]] != PRESENT]
        batches, left = absent["origin"] >> OFFSET_BITS, np.ones(len(absent), bool)
        for number, data in self._reread(set(batches[holders[absent["holder"]] == NEEDED].tolist())):
            for origin, length, holder, at in absent[batches == number].tolist():
                self._put(data[origin % (1 << OFFSET_BITS) :][:length], holder, at)
            left &= batches != number
        self._absent = absent[left]
        holders[:] = PRESENT
        holders[self._absent["holder"]] = ABSENT

    def _put(self, content: Bytes, holder: int, at: int) -> None:
        if holder >= self._slots:
            self._streams.content[holder - self._slots, at : at + len(content)] = content
        elif self._segments.written[0] - at <= RING_BYTES:  # or the ring has come round since
            self._segments.ring[at % RING_BYTES :][: len(content)] = content


def _flattened(state: Table) -> list[Table]:
    return (
        [state] if isinstance(state, np.ndarray) else [table for part in state for table in _flattened(part)]
    )
