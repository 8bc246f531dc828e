"""Packets from a network interface."""

import time
from collections.abc import Iterator
from threading import Event

from wardwatch.capture.packets import PacketBatch
from wardwatch.capture.ring import BLOCK_MILLISECONDS, Ring
from wardwatch.live.feed import WAIT_SECONDS, Feed


class Interface(Feed):
    def __init__(self, name: str, ring_megabytes: int, stop: Event) -> None:
        super().__init__(stop)
        self._ring = Ring(name, ring_megabytes, self.reading)

    def arrivals(self) -> Iterator[PacketBatch]:
        batch = self._ring.read(WAIT_SECONDS)
        self._ring.count_drops()
        self.drops = self._ring.drops
        if batch is not None:
            yield batch

    def last_arrivals(self) -> Iterator[PacketBatch]:
        """The ring's packets up to now, for which the kernel must first hand over the block that it is filling."""
        stopped = time.time_ns()
        while (batch := self._ring.read(3 * BLOCK_MILLISECONDS / 1000)) is not None:
            yield batch
            if len(batch.packets) and batch.packets["time"][-1] > stopped:
                break
        self._ring.close()
