"""Reads the whole rows that logs have gained."""

import hashlib
import os
import re
import time
from collections.abc import Iterator
from io import BufferedReader
from pathlib import Path
from typing import Any, cast

from wardwatch.errors import InputError
from wardwatch.growing import Growing
from wardwatch.logs.content import BLOCK_BYTES, Content, files_in
from wardwatch.logs.harvest import Harvest
from wardwatch.logs.log import TextLog
from wardwatch.logs.parquet import read_parquet
from wardwatch.logs.recognition import HEAD_BYTES, PARQUET_MAGIC, Recognised, recognise

_REMEMBERED_SECONDS = 3600  # a log is out of sight for a moment while it is moved or packed
_PIPE_BLOCKS = 8  # at one time


class GrowingFiles:
    """A log is known by its bytes up to the end of its first row, which stay the same when it is renamed or packed.

    Its position is the number of bytes read, unpacked, and the size of the file if that is packed and was read whole.
    """

    ended = False

    def __init__(self, path: Path, positions: dict[str, Any]) -> None:
        if not path.exists():
            raise InputError(f"{path} does not exist")
        self._path, self._positions = path, dict(positions)
        self._files: dict[
            Path, tuple[tuple[int, ...], str | None]
        ] = {}  # how each stood, and which log it was
        self._formats: dict[str, Recognised] = {}
        self._last_seen = dict.fromkeys(positions, time.monotonic())

    def positions(self) -> dict[str, Any]:
        """A change makes a new dict, so the caller may keep this one."""
        return self._positions

    def news(self) -> Iterator[Harvest]:
        earlier, self._files, self._positions = self._files, {}, dict(before := self._positions)
        for path in files_in(self._path) if self._path.is_dir() else self._with_rotations():
            try:
                status = path.stat()
                standing = (status.st_ino, status.st_size, status.st_mtime_ns)
                stood, log = earlier.get(path, ((), None))
                self._files[path] = standing, log
                if standing != stood:
                    with path.open("rb") as file:
                        yield from self._gained(path, file)
            except FileNotFoundError:
                continue
            except (InputError, OSError) as error:
                harvest = Harvest()
                harvest.warnings[f"left out {path}: {error}"] = None
                yield harvest
        self._forget_the_gone()
        if self._positions == before:
            self._positions = before

    def _with_rotations(self) -> list[Path]:
        """A single log, and the names that logrotate gives it, which may hold its last rows."""
        rotated = [self._path.with_name(f"{self._path.name}.1{packed}") for packed in ("", ".gz")]
        return [*(path for path in rotated if self._positions and path.is_file()), self._path]

    def _gained(self, path: Path, file: BufferedReader) -> Iterator[Harvest]:
        content, size = Content(file), os.fstat(file.fileno()).st_size
        head = content.read(HEAD_BYTES)
        is_parquet = head.startswith(PARQUET_MAGIC)
        recognised = None if is_parquet else _recognised(head, str(path))
        opening = head if is_parquet else recognised and _opening(head, recognised)
        if not opening:
            return
        key = hashlib.sha256(opening).hexdigest()[:24]
        self._files[path] = self._files[path][0], key
        if key not in self._positions and path.parent == self._path.parent and path != self._path:
            return  # rotated before we began
        position, finished_size = self._positions.get(key, (0, None))
        if size == finished_size:
            return
        if recognised is None:
            yield from read_parquet(path)
            self._positions[key] = [size, size]
            return
        log = TextLog(self._formats.setdefault(key, recognised), position)
        content.skip(max(position - len(head), 0))
        block = head[position:] + content.read(BLOCK_BYTES)
        while block:
            yield log.add(block)
            self._positions[key] = [log.position, None]
            block = content.read(BLOCK_BYTES)
        if content.is_packed and not content.cut_off:
            yield log.finish(content.damaged)
            self._positions[key] = [log.position, size]
            del self._formats[key]

    def _forget_the_gone(self) -> None:
        now = time.monotonic()
        self._last_seen |= {log: now for _, log in self._files.values() if log}
        for log in [log for log, seen in self._last_seen.items() if now - seen > _REMEMBERED_SECONDS]:
            for table in (self._last_seen, self._positions, self._formats):
                table.pop(log, None)


class GrowingPipe:
    def __init__(self, file: BufferedReader) -> None:
        self._file, self._head = file, b""
        self._content: Content | None = None
        self._log: TextLog | None = None
        self.ended = False

    def positions(self) -> None:
        """A pipe cannot be read again."""

    def news(self) -> Iterator[Harvest]:
        pipe = cast(Growing, self._file.raw)
        for _ in range(_PIPE_BLOCKS):
            if self._content is None and self._file.peek(1):
                self._content = Content(self._file)
            block = self._content.read(BLOCK_BYTES) if self._content else b""
            if self._content:
                self._content.cut_off = False  # more may come
            if self._log:
                yield self._log.add(block)
            else:
                yield from self._begin(block, pipe.ended)
            if not block:
                break
        if pipe.ended and not block and not self.ended:
            self.ended = True
            yield self._log.finish() if self._log else Harvest()

    def _begin(self, block: bytes, ended: bool) -> Iterator[Harvest]:
        self._head += block
        head = self._head[:HEAD_BYTES]
        try:
            recognised = recognise(head, "-") if ended and head else _recognised(head, "-")
        except InputError as error:
            raise InputError(f"standard input: {error}") from None
        if recognised and (ended or _opening(head, recognised)):
            self._log = TextLog(recognised)
            yield self._log.add(self._head)
            self._head = b""


def _recognised(head: bytes, name: str) -> Recognised | None:
    """None while too little is written to tell."""
    try:
        return recognise(head, name)
    except InputError:
        if len(head) < HEAD_BYTES and b"\0" not in head and (head.count(b"\n") < 2 or head[:1] in b"#[{"):
            return None
        raise


def _opening(head: bytes, recognised: Recognised) -> bytes | None:
    """The header and the first row, once that is whole."""
    start = recognised.rows_start
    comments = re.match(rb"(\s*#.*\n)*\s*", head[start:])
    assert comments
    end = head.find(recognised.dialect.row_end, start + comments.end())
    return head[: end + 1] if end >= 0 else head if len(head) == HEAD_BYTES else None
