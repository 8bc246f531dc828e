"""Divides a timeline of captures into legs: runs of whole files, each of which one worker reads."""

from collections.abc import Generator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from wardwatch.capture.packets import PacketBatch
from wardwatch.capture.reader import Reading, read_capture
from wardwatch.capture.timeline import Timeline, Waiting, read_overlapping
from wardwatch.cluster.paths import cuts_in

LEG_BYTES = 384 << 20  # unpacked; enough to outweigh the hand-over
_HEAD_SHARE = 32


@dataclass(frozen=True)
class Route:
    starts: dict[Path, int]  # each capture's first time, in the order of those times
    cuts: frozenset[int]  # how many captures lie before each place where a leg may start
    chunk_bytes: int
    # A worker goes on this far into the next leg, so that what it leaves unfinished mostly lies in that leg.
    head_bytes: int

    def waiting_from(self, first: int, reading: Reading) -> Waiting:
        rest = islice(self.starts.items(), first, None)
        return Waiting(
            ((start, read_capture(path, reading, self.chunk_bytes)) for path, start in rest), first
        )

    def read_leg(self, waiting: Waiting) -> Generator[PacketBatch]:
        """Up to the first cut that no capture reaches across."""
        while waiting.first:
            yield from read_overlapping(waiting)
            if waiting.taken in self.cuts:
                return


def plan_route(timeline: Timeline, workers: int) -> Route:
    cuts, leg_bytes = cuts_in(timeline.paths, LEG_BYTES, workers)
    starts = {path.absolute(): timeline.starts[path] for path in timeline.paths}
    return Route(starts, frozenset(cuts), timeline.chunk_bytes, leg_bytes // _HEAD_SHARE)
