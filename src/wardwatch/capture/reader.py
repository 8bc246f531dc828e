"""Reads one capture, gzipped or not, from a file or a pipe, a chunk at a time."""

import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from io import BufferedReader
from pathlib import Path
from typing import cast

import numpy as np

from wardwatch.buffers import Recycler
from wardwatch.capture import gunzip, pcap, pcapng
from wardwatch.capture.decode import decode_frames
from wardwatch.capture.link import describe_unknown_link_type
from wardwatch.capture.network import FIRST_FRAGMENT, FRAGMENT_SLOTS
from wardwatch.capture.packets import FRAME, PACKET, Fate, PacketBatch
from wardwatch.errors import InputError
from wardwatch.kernels import Bytes, Table

STANDARD_INPUT = Path("-")
CHUNK_BYTES = 4 << 20
_FRAMES_AT_ONCE = 1 << 16


class NotACaptureError(InputError):
    pass


@dataclass
class Reading:
    """What the readers of one timeline share, and what they have to tell."""

    bytes_read: int = 0
    warnings: list[str] = field(default_factory=list)
    damage: list[str] = field(default_factory=list)  # files of which a part could not be read
    fragments: Table = field(default_factory=lambda: np.zeros(FRAGMENT_SLOTS, FIRST_FRAGMENT))
    frames: Table = field(default_factory=lambda: np.empty(_FRAMES_AT_ONCE, FRAME))
    chunks: Recycler = field(default_factory=Recycler)
    packets: Recycler = field(default_factory=Recycler)


def read_capture(path: Path, reading: Reading, chunk_bytes: int = CHUNK_BYTES) -> Generator[PacketBatch]:
    if path == STANDARD_INPUT:
        yield from read_stream(cast(BufferedReader, sys.stdin.buffer), "standard input", reading, chunk_bytes)
        return
    with path.open("rb") as file:
        # A folder may hold more overlapping captures than a process may keep open.
        yield from CaptureReader(file, str(path), reading, at_end=file.close).whole(chunk_bytes)


def read_stream(
    file: BufferedReader, name: str, reading: Reading, chunk_bytes: int = CHUNK_BYTES
) -> Generator[PacketBatch]:
    return CaptureReader(file, name, reading).whole(chunk_bytes)


class CaptureReader:
    def __init__(
        self, file: BufferedReader, name: str, reading: Reading, at_end: Callable[[], object] = lambda: None
    ) -> None:
        self._file, self._name, self._reading, self._at_end = file, name, reading, at_end
        self._stream: gunzip.Gunzip | BufferedReader | None = None
        self._index: pcap.PcapIndex | pcapng.PcapngIndex | None = None
        self._unused: Bytes = np.empty(0, np.uint8)
        self._position = self._packets = 0
        self._ended = self._cut_off = self._any_known_link = self.damaged = False
        self._unknown_link_type = -1

    def whole(self, chunk_bytes: int) -> Generator[PacketBatch]:
        yield from self.available(chunk_bytes)
        self.conclude()

    def available(self, chunk_bytes: int = CHUNK_BYTES) -> Generator[PacketBatch]:
        """The whole packets that are there now. For a capture that grows, call it again later."""
        self._ended, self._cut_off = self.damaged, False
        with self._naming_the_input():
            while not self._ended:
                self._unused = self._read_more(self._unused, max(chunk_bytes, len(self._unused), 4))
                if len(self._unused) >= 4:
                    yield from self._packets_in_hand()
        self._unused = self._unused.copy()  # lets go of the chunk

    def conclude(self) -> None:
        """Tell what was wrong with a capture that has ended."""
        with self._naming_the_input():
            if self._index is None:
                if self.damaged or self._cut_off:
                    raise InputError("the gzip data is damaged or cut off at its start")
                _index_for(self._unused.tobytes())
            if self._unknown_link_type >= 0:
                complaint = describe_unknown_link_type(self._unknown_link_type)
                if not self._any_known_link:
                    raise InputError(complaint)
                self._reading.warnings.append(f"{self._name}: {complaint}; its packets were skipped")
        if self.damaged:
            self._reading.damage.append(
                f"{self._name} is damaged after packet {self._packets:,}; the rest of it could not be read"
            )
        elif len(self._unused) or self._cut_off:
            self._reading.warnings.append(f"{self._name} is cut off after packet {self._packets:,}")

    @contextmanager
    def _naming_the_input(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise type(error)(f"{self._name}: {error}") from None

    def _packets_in_hand(self) -> Iterator[PacketBatch]:
        self._index = self._index or _index_for(self._unused[:4].tobytes())
        count = _FRAMES_AT_ONCE
        while count == _FRAMES_AT_ONCE:
            data = self._unused
            count, used, damaged = self._index.find_frames(data, self._reading.frames)
            self._unused = data[used:]
            if damaged:
                self._ended = self.damaged = True
            if count:
                yield self._decode(data, self._reading.frames[:count])

    def _read_more(self, unused: Bytes, wanted: int) -> Bytes:
        if self._stream is None:
            if not (start := self._file.peek(2)):
                self._ended = True
                return unused
            self._stream = gunzip.Gunzip(self._file) if gunzip.MAGIC.startswith(start[:2]) else self._file
        data = self._reading.chunks.empty(len(unused) + wanted, np.uint8)
        filled = len(unused)
        data[:filled] = unused
        try:
            while filled < len(data) and not self._ended:
                got = self._stream.readinto1(data[filled:].data)
                filled += got
                self._ended = got == 0
        except EOFError:
            self._ended = self._cut_off = True
        except gunzip.DamagedGzipError:
            self._ended = self.damaged = True
        position = self._file.tell() if self._file.seekable() else self._position + filled - len(unused)
        self._reading.bytes_read += position - self._position
        self._position = position
        if self._ended:
            self._at_end()
        return data[:filled]

    def _decode(self, data: Bytes, frames: Table) -> PacketBatch:
        packets = self._reading.packets.empty(len(frames), PACKET)
        unknown = decode_frames(data, frames, packets, self._reading.fragments)
        self._packets += len(packets)
        self._unknown_link_type = max(self._unknown_link_type, unknown)
        self._any_known_link = self._any_known_link or (packets["fate"] != Fate.UNKNOWN_LINK_TYPE).any()
        return PacketBatch(data, packets)


def _index_for(magic: bytes) -> pcap.PcapIndex | pcapng.PcapngIndex:
    if magic in pcap.MAGIC:
        return pcap.PcapIndex()
    if magic == pcapng.MAGIC:
        return pcapng.PcapngIndex()
    raise NotACaptureError("not a pcap or pcapng capture" + ("" if magic else ": it is empty"))
