"""Where traffic comes from, as the pipeline sees it."""

from collections.abc import Iterable, Iterator
from typing import Protocol, runtime_checkable

from wardwatch.capture.packets import PacketBatch
from wardwatch.capture.reader import Reading
from wardwatch.flows.inspector import Inspector
from wardwatch.flows.meter import Meter
from wardwatch.flows.state import MAX_OPEN_FLOWS
from wardwatch.flows.summary import Summary, summarise
from wardwatch.flows.traffic import Pause, Traffic, observe
from wardwatch.threads import in_background


@runtime_checkable
class Source(Protocol):
    def traffic(self, *, flows: bool, batch_rows: int) -> Iterator[Traffic]:
        """Runs of ticks, in order. With `flows` they include closed flows with their features."""

    def summary(self) -> Summary:
        """Of what has been read so far."""


class Packets:
    """Decoded packets, to be metered and inspected."""

    def __init__(self, batches: Iterable[PacketBatch | Pause], reading: Reading) -> None:
        self._batches, self._reading = batches, reading

    def traffic(self, *, flows: bool, batch_rows: int) -> Iterator[Traffic]:
        self._meter = Meter(activity=True, closed=flows, batch_rows=batch_rows)
        self._inspector = Inspector(MAX_OPEN_FLOWS, batch_rows)
        return observe(in_background(self._batches), self._meter, self._inspector)

    def summary(self) -> Summary:
        return summarise(self._meter, self._reading, self._inspector.losses)
