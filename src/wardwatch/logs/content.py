"""The files of logs, and their bytes."""

import os
from io import BufferedReader
from pathlib import Path

from wardwatch.capture import gunzip
from wardwatch.capture.reader import STANDARD_INPUT
from wardwatch.logs.recognition import HEAD_BYTES

BLOCK_BYTES = 16 << 20


class Content:
    """A file's bytes, unpacked."""

    def __init__(self, file: BufferedReader) -> None:
        self.is_packed = file.peek(2).startswith(gunzip.MAGIC)
        self._file, self._stream = file, gunzip.Gunzip(file) if self.is_packed else file
        self.cut_off = self.damaged = False

    def read(self, most: int) -> bytes:
        """Empty at the end."""
        if not self.is_packed and self._file.seekable():
            return self._file.read(most)
        room, filled = memoryview(bytearray(min(most, HEAD_BYTES << 4))), 0
        parts = []
        try:
            while filled < most and not (self.cut_off or self.damaged):
                got = self._stream.readinto1(room[: most - filled])
                parts.append(bytes(room[:got]))
                filled += got
                if not got:
                    break
        except EOFError:
            self.cut_off = True
        except gunzip.DamagedGzipError:
            self.damaged = True
        return b"".join(parts)

    def read_lines(self, about: int) -> bytes:
        """As `read`, but a plain file's block runs on to the end of a line, and so need not be copied to be cut."""
        if self.is_packed or not self._file.seekable():
            return self.read(about)
        start = self._file.tell()
        self._file.seek(about, 1)
        rest = len(self._file.readline(HEAD_BYTES))
        self._file.seek(start)
        return self._file.read(about + rest)

    def skip(self, count: int) -> None:
        if not self.is_packed:
            self._file.seek(count, 1)
        while self.is_packed and count and (skipped := self.read(min(count, BLOCK_BYTES))):
            count -= len(skipped)


def name_of(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


def head_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return Content(file).read(HEAD_BYTES)


def files_in(folder: Path) -> list[Path]:
    """Through links too, since Zeek's `current` is one."""
    files, visited = [], set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        place = os.path.realpath(parent)
        if place in visited:
            folders.clear()
        else:
            visited.add(place)
            files += [path for name in names if (path := Path(parent, name)).is_file()]
    return sorted(files)
