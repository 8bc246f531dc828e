"""A request's body as a file for the capture reader, within limits and without touching disk."""

import asyncio
from io import BufferedReader, RawIOBase
from typing import Any

from starlette.types import Message, Receive

from wardwatch.capture import gunzip
from wardwatch.errors import InputError

STALL_SECONDS = 60
# Deflate shrinks a run of one byte about 1,000 times. A flood of full-size packets of zeros shrinks about 170 times.
MAX_RATIO, _UNJUDGED_BYTES = 200, 16 << 20


class TooLargeError(InputError):
    pass


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise TooLargeError(f"an upload has at most {limit >> 20:,} MB, once unpacked; use `wardwatch scan`")


class Body(RawIOBase):
    """Made on the server's event loop, and read from another thread."""

    def __init__(self, receive: Receive, limit: int) -> None:
        self.limit, self.received = limit, 0
        self._receive, self._loop = receive, asyncio.get_running_loop()
        self._unread, self._more = memoryview(b""), True

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._unread and self._more:
            message = asyncio.run_coroutine_threadsafe(self._next_message(), self._loop).result()
            self._unread, self._more = memoryview(message.get("body", b"")), message.get("more_body", False)
            self.received += len(self._unread)
            check_size(self.received, self.limit)
        count = min(len(buffer), len(self._unread))
        buffer[:count], self._unread = self._unread[:count], self._unread[count:]
        return count

    async def _next_message(self) -> Message:
        try:
            message = await asyncio.wait_for(self._receive(), STALL_SECONDS)
        except TimeoutError:
            raise InputError(f"the upload stalled for {STALL_SECONDS} seconds") from None
        if message["type"] == "http.disconnect":
            raise InputError("the upload was broken off")
        return message


class _Unpacked(RawIOBase):
    def __init__(self, packed: BufferedReader, body: Body) -> None:
        self._gunzip, self._body, self._size = gunzip.Gunzip(packed), body, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._gunzip.readinto1(buffer)
        self._size += count
        check_size(self._size, self._body.limit)
        if self._size > max(_UNJUDGED_BYTES, MAX_RATIO * self._body.received):
            raise TooLargeError(
                f"it unpacks to over {MAX_RATIO} times its size; if it is a capture, upload it unpacked"
            )
        return count


def unpacked(body: Body) -> BufferedReader:
    """The reader would unpack gzip itself, but without a limit."""
    file: BufferedReader = BufferedReader(body)
    if not _is_gzip(file):
        return file
    file = BufferedReader(_Unpacked(file, body))
    try:
        if _is_gzip(file):
            raise InputError("the file is gzipped twice; unpack it once")
    except (EOFError, gunzip.DamagedGzipError):
        raise InputError("the gzip data is damaged or cut off at its start") from None
    return file


def _is_gzip(file: BufferedReader) -> bool:
    # A stream may start with a single byte, and no capture starts with this one.
    return file.peek(1).startswith(gunzip.MAGIC[:1])
