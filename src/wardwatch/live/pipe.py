"""Packets from a capture on standard input, as they come."""

import time
from collections.abc import Iterator
from io import BufferedReader
from threading import Event
from typing import cast

from wardwatch.capture.packets import PacketBatch
from wardwatch.capture.reader import CaptureReader
from wardwatch.growing import Growing
from wardwatch.live.feed import WAIT_SECONDS, Feed

_CHUNK_BYTES = 1 << 20
_GATHER_SECONDS = (
    0.002  # `tcpdump -U` writes packet by packet, and a batch of one costs as much as one of many
)


class Pipe(Feed):
    patience_seconds = 120

    def __init__(self, file: BufferedReader, stop: Event) -> None:
        """`file` reads from a `Growing`."""
        super().__init__(stop)
        self._pipe, self._reader = (
            cast(Growing, file.raw),
            CaptureReader(file, "standard input", self.reading),
        )

    def arrivals(self) -> Iterator[PacketBatch]:
        if not self._pipe.wait(0) and self._pipe.wait(WAIT_SECONDS):
            time.sleep(_GATHER_SECONDS)
        yield from self._reader.available(_CHUNK_BYTES)
        if self._pipe.ended or self._reader.damaged:
            self._ended = True
            self._reader.conclude()

    def last_arrivals(self) -> Iterator[PacketBatch]:
        give_up = time.monotonic() + 1
        for batch in () if self._ended else self._reader.available(_CHUNK_BYTES):
            yield batch
            if time.monotonic() > give_up:
                break
