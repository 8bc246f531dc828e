"""Several captures as one timeline: one after another where they follow on, interleaved where they overlap."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from os import PathLike
from pathlib import Path

import numpy as np

from wardwatch.capture.packets import PacketBatch
from wardwatch.capture.reader import CHUNK_BYTES, STANDARD_INPUT, NotACaptureError, Reading, read_capture
from wardwatch.errors import InputError

MAX_OVERLAPPING_BYTES = 400 << 20
_GLANCE_BYTES = 1 << 12

Inputs = str | PathLike[str] | Sequence[str | PathLike[str]]
Progress = Callable[[int, int | None], None]  # given the bytes read, and their total if it is known
Capture = tuple[int, Iterator[PacketBatch]]  # its first time, and its batches


class Timeline:
    """Files, folders and `-` for standard input. Iterating gives their packets in batches."""

    def __init__(
        self, inputs: Inputs, progress: Progress | None = None, chunk_bytes: int = CHUNK_BYTES
    ) -> None:
        self.reading = Reading()
        self._progress = progress
        given = [inputs] if isinstance(inputs, str | PathLike) else inputs
        self.starts = self._find_captures([Path(path) for path in given])
        self.chunk_bytes = (
            chunk_bytes
            if len(self.starts) == 1
            else min(chunk_bytes, max(CHUNK_BYTES // len(self.starts), CHUNK_BYTES // 8))
        )
        self.paths = sorted(self.starts, key=lambda path: (self.starts[path], path))
        self.total_bytes = sum(path.stat().st_size for path in self.paths) if self._all_files() else None

    def __iter__(self) -> Iterator[PacketBatch]:
        for batch in interleaved(
            (self.starts[path], read_capture(path, self.reading, self.chunk_bytes)) for path in self.paths
        ):
            yield batch
            self._tell_progress()
        self._tell_progress()

    def _tell_progress(self) -> None:
        if self._progress:
            self._progress(self.reading.bytes_read, self.total_bytes)

    def _all_files(self) -> bool:
        return all(path != STANDARD_INPUT and path.is_file() for path in self.paths)

    def _find_captures(self, inputs: Sequence[Path]) -> dict[Path, int]:
        starts: dict[Path, int] = {}
        for given in inputs:
            if given != STANDARD_INPUT and given.is_dir():
                starts |= self._captures_in(given)
            else:
                rereadable = given != STANDARD_INPUT and given.is_file()
                starts[given] = _first_time(given) if rereadable and len(inputs) > 1 else 0
        return dict({path.resolve(): (path, start) for path, start in starts.items()}.values())

    def _captures_in(self, folder: Path) -> dict[Path, int]:
        starts, others = {}, []
        for path in sorted(filter(Path.is_file, folder.rglob("*"))):
            try:
                starts[path] = _first_time(path)
            except NotACaptureError:
                others.append(path)
            except InputError as error:
                self.reading.damage.append(str(error))
        if not starts:
            raise InputError(next(iter(self.reading.damage), f"{folder} holds no pcap or pcapng capture"))
        if others:
            more = f" and {len(others) - 1:,} more" if len(others) > 1 else ""
            self.reading.warnings.append(f"left out, as not a capture: {others[0]}{more}")
        return starts


class Waiting:
    """Captures in the order of their first times, of which so many have been taken."""

    def __init__(self, captures: Iterable[Capture], taken: int = 0) -> None:
        self._captures, self.taken = iter(captures), taken
        self.first = next(self._captures, None)

    def take(self) -> Iterator[PacketBatch]:
        assert self.first is not None
        batches, self.first = self.first[1], next(self._captures, None)
        self.taken += 1
        return batches


def interleaved(captures: Iterable[Capture]) -> Iterator[PacketBatch]:
    waiting = Waiting(captures)
    while waiting.first:
        yield from read_overlapping(waiting)


def read_overlapping(waiting: Waiting) -> Iterator[PacketBatch]:
    """Takes the first capture that waits, and each further one that starts before those taken have ended."""
    sources: list[_Source] = []
    while True:
        # Every packet up to the horizon is in hand, once the captures that start before it are open.
        while waiting.first and (not sources or waiting.first[0] <= _horizon(sources)):
            source = _Source(waiting.take())
            sources += [source] if source.refill() else []
            _limit_overlap(sources)
        if len(sources) == 1:
            yield sources[0].take_all()
        elif sources:
            horizon = _horizon(sources)
            yield _interleave([source.take_until(horizon) for source in sources])
        sources = [source for source in sources if source.refill()]
        if not sources:
            return


class _Source:
    """An open capture, and those of its packets that are read but not yet handed on."""

    def __init__(self, batches: Iterator[PacketBatch]) -> None:
        self._batches = batches
        self.batch: PacketBatch | None = None

    def refill(self) -> bool:
        if self.batch is None or not len(self.batch.packets):
            self.batch = next(self._batches, None)
            self._latest: np.ndarray | None = None
        return self.batch is not None

    @property
    def latest(self) -> np.ndarray:
        """For each packet, the latest time so far: a file's own order holds even where its clock wavers."""
        assert self.batch is not None
        if self._latest is None:
            self._latest = np.maximum.accumulate(self.batch.packets["time"])
        return self._latest

    def take_all(self) -> PacketBatch:
        assert self.batch is not None
        batch, self.batch = self.batch, None
        return batch

    def take_until(self, horizon: int) -> tuple[PacketBatch, np.ndarray]:
        assert self.batch is not None
        count = np.searchsorted(self.latest, horizon, side="right")
        data, packets = self.batch
        times, self._latest = self.latest[:count], self.latest[count:]
        self.batch = PacketBatch(data, packets[count:])
        return PacketBatch(data, packets[:count]), times


def _first_time(path: Path) -> int:
    with closing(read_capture(path, Reading(), _GLANCE_BYTES)) as batches:
        return next((int(batch.packets["time"][0]) for batch in batches), 0)


def _horizon(sources: list[_Source]) -> int:
    return min(source.latest[-1] for source in sources)


def _limit_overlap(sources: list[_Source]) -> None:
    if sum(part.nbytes for source in sources for part in source.batch or ()) > MAX_OVERLAPPING_BYTES:
        raise InputError(
            f"{len(sources):,} large captures overlap in time, too many to read together; join them with mergecap"
        )


def _interleave(parts: list[tuple[PacketBatch, np.ndarray]]) -> PacketBatch:
    chunks, tables, filled = [], [], 0
    for (data, packets), _ in parts:
        if len(packets):
            start = packets["payload_start"][0]
            end = packets["payload_start"][-1] + packets["payload_captured"][-1]
            packets["payload_start"] += filled - start
            chunks.append(data[start:end])
            tables.append(packets.view(f"V{packets.itemsize}"))  # NumPy moves plain bytes far faster
            filled += end - start
    order = np.argsort(np.concatenate([times for _, times in parts]), kind="stable")
    return PacketBatch(np.concatenate(chunks), np.concatenate(tables)[order].view(parts[0][0].packets.dtype))
