"""Packets from a folder of captures that grow, rotate, and get renamed, compressed and deleted."""

import os
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from io import BufferedReader
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple

from wardwatch.capture.packets import PacketBatch
from wardwatch.capture.reader import CaptureReader, NotACaptureError, Reading, read_capture
from wardwatch.capture.timeline import interleaved
from wardwatch.errors import InputError
from wardwatch.live.feed import PAUSE_SECONDS, Feed

_MOST_OPEN, _MOST_GONE = 32, 1000
_CHUNK_BYTES, _GLANCE_BYTES = 1 << 20, 1 << 12


class Position(NamedTuple):
    name: str
    packets: int  # handed on so far
    size: int  # of the file when it was last read to its end


@dataclass
class _File:
    path: Path
    status: os.stat_result
    start: int = 0
    first_packet: str | None = None  # which tells a capture under any name, packed or not
    is_read: bool = False

    @property
    def name(self) -> str:
        return str(self.path).removesuffix(".gz")


@dataclass
class _Open:
    inode: int
    file: BufferedReader
    reader: CaptureReader
    packets: int = 0


class Folder(Feed):
    # Files may arrive whole, an hour at a time.
    patience_seconds = float("inf")

    def __init__(self, folder: Path, positions: dict[str, Any], stop: Event) -> None:
        super().__init__(stop)
        self._folder, self._listed = folder.resolve(), 0.0
        self._positions = {
            key: Position(*position) for key, position in positions.get("captures", {}).items()
        }
        self._files: dict[Path, _File] = {}
        self._open: dict[str, _Open] = {}  # the longest unused first

    def positions(self) -> dict[str, Any]:
        return {"captures": dict(self._positions)}

    def arrivals(self) -> Iterator[PacketBatch]:
        self._stop.wait(self._listed + PAUSE_SECONDS - time.monotonic())
        self._list()
        self._listed = time.monotonic()
        due = sorted(self._due().items(), key=lambda item: (item[1].start, item[1].path))
        yield from interleaved((file.start, self._news(key, file)) for key, file in due)

    def last_arrivals(self) -> Iterator[PacketBatch]:
        for opened in self._open.values():
            opened.file.close()
        return iter(())

    def _list(self) -> None:
        earlier, self._files = self._files, {}
        for path in self._paths():
            with suppress(FileNotFoundError):  # it was rotated away just now
                status, known = path.stat(), earlier.get(path)
                if known and _stamp(known.status) == _stamp(status):
                    self._files[path] = known
                elif path.is_file():
                    self._files[path] = self._glance(_File(path, status))

    def _paths(self) -> list[Path]:
        if self._folder.is_file():
            return [self._folder]
        return [Path(folder, name) for folder, _, names in os.walk(self._folder) for name in names]

    def _glance(self, file: _File) -> _File:
        try:
            with closing(read_capture(file.path, Reading(), _GLANCE_BYTES)) as batches:
                for _, packets in batches:
                    file.start = int(packets[0].time)
                    file.first_packet = f"{file.start}-{packets[0].frame_bytes}-{packets[0].src_mac}"
                    break
        except (NotACaptureError, FileNotFoundError):
            pass
        except (InputError, OSError) as error:
            self._warn(file, error)
        return file

    def _due(self) -> dict[str, _File]:
        """One file for each capture that may have more packets. A packed twin waits for the next round."""
        present = {(file.first_packet, file.name) for file in self._files.values()}
        due: dict[str, _File] = {}
        for file in sorted(
            (one for one in self._files.values() if not one.is_read), key=lambda one: one.path
        ):
            if (key := file.first_packet) is None:
                continue
            known = self._positions.setdefault(key, Position(file.name, 0, 0))
            other_key = f"{key} {file.name}"
            if other_key in self._positions or (known.name != file.name and (key, known.name) in present):
                key = other_key  # another capture that starts alike
            known = self._positions.setdefault(key, Position(file.name, 0, 0))
            self._positions[key] = known._replace(name=file.name)
            file.is_read = known.size == file.status.st_size
            if not file.is_read:
                due.setdefault(key, file)
        starts = {start for start, _ in present}
        for key in [key for key in self._positions if key.partition(" ")[0] not in starts][:-_MOST_GONE]:
            del self._positions[key]
        return due

    def _news(self, key: str, file: _File) -> Iterator[PacketBatch]:
        """A position moves only once the batch before it has been handed on whole."""
        file.is_read = True
        try:
            opened = self._opened(key, file)
            for data, packets in opened.reader.available(_CHUNK_BYTES):
                known = self._positions[key].packets - opened.packets
                opened.packets += len(packets)
                if known < len(packets):
                    yield PacketBatch(data, packets[max(known, 0) :])
                    self._positions[key] = self._positions[key]._replace(packets=opened.packets)
        except FileNotFoundError:
            return
        except (InputError, OSError) as error:
            self._warn(file, error)
            return
        if opened.reader.damaged:
            self._warn(file, f"{file.path} is damaged after packet {opened.packets:,}")
        self._positions[key] = self._positions[key]._replace(size=file.status.st_size)
        self._open[key] = opened
        self._close_unwanted()

    def _opened(self, key: str, file: _File) -> _Open:
        opened = self._open.pop(key, None)
        if opened and opened.inode == file.status.st_ino:
            return opened
        if opened:
            opened.file.close()
        stream = file.path.open("rb")
        return _Open(file.status.st_ino, stream, CaptureReader(stream, str(file.path), self.reading))

    def _close_unwanted(self) -> None:
        """An open file keeps its room on the disk even once it is deleted."""
        for number, (key, opened) in enumerate(reversed(list(self._open.items()))):
            if number >= _MOST_OPEN or not os.fstat(opened.file.fileno()).st_nlink:
                self._open.pop(key).file.close()

    def _warn(self, file: _File, problem: object) -> None:
        if not any(str(file.path) in warning for warning in self.reading.warnings):
            self.reading.warnings.append(str(problem))


def _stamp(status: os.stat_result) -> tuple[int, int, int]:
    """The time of change covers permissions too, so a file that becomes readable is tried again."""
    return status.st_ino, status.st_size, status.st_ctime_ns
