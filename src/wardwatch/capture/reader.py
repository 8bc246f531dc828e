"""Reads one capture, gzipped or not, from a file or a pipe, a chunk at a time."""

import sys
from collections.abc import Generator
from contextlib import ExitStack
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
    name = "standard input" if path == STANDARD_INPUT else str(path)
    try:
        with ExitStack() as files:
            yield from _CaptureReader(path, name, reading, files).batches(chunk_bytes)
    except InputError as error:
        raise type(error)(f"{name}: {error}") from None


class _CaptureReader:
    def __init__(self, path: Path, name: str, reading: Reading, files: ExitStack) -> None:
        self._name, self._reading, self._files = name, reading, files
        piped = path == STANDARD_INPUT
        self._file = cast(BufferedReader, sys.stdin.buffer if piped else files.enter_context(path.open("rb")))
        self._stream = (
            gunzip.Gunzip(self._file) if self._file.peek(2).startswith(gunzip.MAGIC) else self._file
        )
        self._position = self._packets = 0
        self._ended = self._cut_off = self._damaged = self._any_known_link = False
        self._unknown_link_type = -1

    def batches(self, chunk_bytes: int) -> Generator[PacketBatch]:
        data = self._read_more(np.empty(0, np.uint8), max(chunk_bytes, 4))
        if len(data) < 4 and (self._damaged or self._cut_off):
            raise InputError("the gzip data is damaged or cut off at its start")
        index = _index_for(data[:4].tobytes())
        while True:
            count, used, damaged = index.find_frames(data, self._reading.frames)
            if count:
                yield self._decode(data, self._reading.frames[:count])
            data = data[used:]
            if count == _FRAMES_AT_ONCE:
                continue
            if damaged or self._ended:
                break
            data = self._read_more(data, max(chunk_bytes, len(data)))
        self._conclude(damaged or self._damaged, len(data) > 0 or self._cut_off)

    def _read_more(self, unused: Bytes, wanted: int) -> Bytes:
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
            self._ended = self._damaged = True
        position = self._file.tell() if self._file.seekable() else self._position + filled - len(unused)
        self._reading.bytes_read += position - self._position
        self._position = position
        if self._ended:
            self._files.close()  # a folder may hold more overlapping captures than a process may keep open
        return data[:filled]

    def _decode(self, data: Bytes, frames: Table) -> PacketBatch:
        packets = self._reading.packets.empty(len(frames), PACKET)
        unknown = decode_frames(data, frames, packets, self._reading.fragments)
        self._packets += len(packets)
        self._unknown_link_type = max(self._unknown_link_type, unknown)
        self._any_known_link = self._any_known_link or (packets["fate"] != Fate.UNKNOWN_LINK_TYPE).any()
        return PacketBatch(data, packets)

    def _conclude(self, damaged: bool, cut_off: bool) -> None:
        if self._unknown_link_type >= 0:
            complaint = describe_unknown_link_type(self._unknown_link_type)
            if not self._any_known_link:
                raise InputError(complaint)
            self._reading.warnings.append(f"{self._name}: {complaint}; its packets were skipped")
        if damaged:
            self._reading.damage.append(
                f"{self._name} is damaged after packet {self._packets:,}; the rest of it could not be read"
            )
        elif cut_off:
            self._reading.warnings.append(f"{self._name} is cut off after packet {self._packets:,}")


def _index_for(magic: bytes) -> pcap.PcapIndex | pcapng.PcapngIndex:
    if magic in pcap.MAGIC:
        return pcap.PcapIndex()
    if magic == pcapng.MAGIC:
        return pcapng.PcapngIndex()
    raise NotACaptureError("not a pcap or pcapng capture" + ("" if magic else ": it is empty"))
