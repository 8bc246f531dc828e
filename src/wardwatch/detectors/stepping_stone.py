"""Somebody types through one host to reach another. docs/stepping-stones.md gives the method and its limits."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
import polars as pl

from wardwatch.detectors.echo_levels import longest_chain
from wardwatch.detectors.finding import Finding
from wardwatch.detectors.relayed_keys import find_relay
from wardwatch.detectors.stone import DETECTOR, Stone
from wardwatch.detectors.typing_session import KEYSTROKE_KINDS, Ends, TypingSession
from wardwatch.flows.traffic import Traffic
from wardwatch.protocols.messages import Kind
from wardwatch.settings import Settings

MAX_SESSIONS = 2000
MAX_STONES = 2000
MAX_UNJUDGED = 500_000  # messages; with more, a round is judged before it ends
MAX_COMPARED = 32  # outgoing connections of one host that are in use within one round
ROUND_TICKS = 60  # sessions are judged at fixed times, so that where a batch ends does not matter
_KINDS = (Kind.TYPING, Kind.PAUSE, *KEYSTROKE_KINDS)
_COLUMNS = ("kind", "time", "value", "code")


class SteppingStone:
    name = DETECTOR

    def __init__(self, settings: Settings) -> None:
        self._threshold, self._jump_hosts = settings.thresholds.stepping_stone, settings.jump_hosts
        self._unjudged: list[pl.DataFrame] = []
        self._sessions: dict[Ends, TypingSession] = {}  # the longest unused first
        self._stones: dict[Ends, Stone] = {}
        self.evicted = 0

    def advance(self, traffic: Traffic) -> None:
        kinds = np.ascontiguousarray(traffic.inspected.rows["kind"])
        if any((kinds == kind.value).any() for kind in KEYSTROKE_KINDS):
            typing = traffic.messages(*_KINDS).select(
                *Ends._fields, *_COLUMNS, round=pl.col("tick") // ROUND_TICKS
            )
            self._unjudged.append(typing.collect(engine="in-memory"))
        if not self._unjudged:
            return
        due = traffic.tick // ROUND_TICKS + (sum(map(len, self._unjudged)) > MAX_UNJUDGED)
        if self._unjudged[0]["round"][0] >= due:
            return
        messages = pl.concat(self._unjudged)
        ready = messages["round"].search_sorted(due)
        self._unjudged = [messages[ready:]] if ready < messages.height else []
        news = messages[:ready].group_by("round", *Ends._fields, maintain_order=True).agg(_COLUMNS)
        for number, rows in groupby(news.iter_rows(), key=lambda row: row[0]):
            sessions = [self._update(Ends(*row[1:5]), row[5:]) for row in rows]
            self._judge(sessions, tick=(number + 1) * ROUND_TICKS)

    def findings(self) -> list[Finding]:
        stones = (stone for stone in self._stones.values() if stone.hops >= self._threshold.hops)
        return [finding for stone in stones for finding in stone.findings(self._threshold, self._jump_hosts)]

    def forget(self, before: int) -> None:
        self._stones = {ends: stone for ends, stone in self._stones.items() if stone.last >= before}

    def _update(self, ends: Ends, columns: Sequence[list[int]]) -> TypingSession:
        session = self._sessions[ends] = self._sessions.pop(ends, TypingSession(ends))
        session.add(*map(np.array, columns))
        self._trim(self._sessions, MAX_SESSIONS)
        return session

    def _judge(self, sessions: list[TypingSession], tick: int) -> None:
        sessions = [session for session in sessions if len(session.keystrokes) >= self._threshold.keystrokes]
        leaving = defaultdict(list)
        for session in sessions:
            leaving[session.ends.src].append(session)
        for session in sessions:
            if chain := longest_chain(session, self._threshold):
                self._stone(session.ends, tick).note_chain(chain)
            elif session.ends in self._stones:
                self._stone(session.ends, tick).note_typing(session.keystrokes)
            for onward in leaving[session.ends.dst][:MAX_COMPARED]:
                if onward is not session and (
                    relay := find_relay(session, onward, self._threshold.keystrokes)
                ):
                    self._stone(session.ends, tick).note_relay(relay)

    def _stone(self, ends: Ends, tick: int) -> Stone:
        stone = self._stones[ends] = self._stones.pop(ends, Stone(ends, noticed=tick))
        self._trim(self._stones, MAX_STONES)
        return stone

    def _trim(self, table: dict[Ends, Any], most: int) -> None:
        if len(table) > most:
            del table[next(iter(table))]
            self.evicted += 1
