"""Follows growing and rotating logs, for the live sensor."""

import time
from collections import deque
from collections.abc import Iterator
from io import BufferedReader
from pathlib import Path
from threading import Event
from typing import Any

import polars as pl

from wardwatch.capture.packets import SECOND
from wardwatch.flows.traffic import Traffic
from wardwatch.logs.growth import GrowingFiles, GrowingPipe
from wardwatch.logs.playing import Player
from wardwatch.logs.source import Batch, LogReading

POLL_SECONDS = 1.0
# A row is written when its flow ends, and the ticks in which it began may be past. It is then put off by a multiple
# of this, which keeps the pace of the rows that are as late, and spreads out a burst of old ones.
_FOLD_TICKS = 16
_BARELY_LATE_TICKS = 2


class FollowedLogs(LogReading):
    """A folder, a file, or a pipe whose `raw` is a `Growing`. Each Traffic has the `positions` to go on from."""

    def __init__(
        self, logs: Path | BufferedReader, stop: Event, positions: dict[str, Any] | None = None
    ) -> None:
        super().__init__()
        self._growing = GrowingFiles(logs, positions or {}) if isinstance(logs, Path) else GrowingPipe(logs)
        self._stop = stop
        self._positions = self._growing.positions()
        self._unsettled: deque[tuple[int, dict[str, Any] | None]] = deque()  # each with its rows' last tick

    def traffic(self, *, flows: bool, batch_rows: int) -> Iterator[Traffic]:
        player = self._player = Player(flows, batch_rows)
        while not (self._stop.is_set() or self._growing.ended):
            began, tick_before = time.monotonic(), player.tick
            yield from self._news(player, batch_rows)
            # The clock is the logs' own. It runs on by itself only until the rows in hand have been judged.
            yield from self._play(
                player, player.tick + (bool(self._unsettled) and player.tick == tick_before)
            )
            if not self._growing.ended:
                self._stop.wait(POLL_SECONDS - (time.monotonic() - began))
        if self._positions is None:  # what is left in a pipe cannot be read again
            yield from self._news(player, batch_rows)
        yield from self._play(player, max([player.tick, *(tick for tick, _ in self._unsettled)]) + 1)

    def _news(self, player: Player, batch_rows: int) -> Iterator[Traffic]:
        last_tick = None
        for tick, batch in self._batches(self._records(), batch_rows):
            if self._is_interrupted():
                return
            flows, notes = batch = _put_off(batch, player.tick)
            player.add(flows, notes)
            last_tick = max(last_tick or 0, *(rows["at"][-1] // SECOND for rows in batch if rows is not None))
            yield from self._play(player, max(tick, player.tick))
        positions = self._growing.positions()
        if last_tick is not None or (self._unsettled and positions != self._unsettled[-1][1]):
            self._unsettled.append((last_tick or 0, positions))
        elif not self._unsettled and not self._is_interrupted():
            self._positions = positions

    def _is_interrupted(self) -> bool:
        """A backlog of files is left for the next start."""
        return self._stop.is_set() and self._positions is not None

    def _records(self) -> Iterator[pl.DataFrame]:
        for block in self._growing.news():
            yield from self.harvest.absorb(block)
            if self._is_interrupted():
                return

    def _play(self, player: Player, until: int) -> Iterator[Traffic]:
        for traffic in player.play(until):
            while self._unsettled and self._unsettled[0][0] < traffic.tick:
                self._positions = self._unsettled.popleft()[1]
            traffic.positions = self._positions
            yield traffic


def _put_off(batch: Batch, now: int) -> Batch:
    late = (now - pl.col("at") // SECOND).clip(0)
    delay = pl.when(late <= _BARELY_LATE_TICKS).then(late).otherwise(-(-late // _FOLD_TICKS) * _FOLD_TICKS)
    flows, notes = (
        None
        if rows is None
        else rows.with_columns(pl.col("at") + delay * SECOND).sort("at", maintain_order=True)
        for rows in batch
    )
    return flows, notes
