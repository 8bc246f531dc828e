"""The latest keystrokes of one interactive connection."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from wardwatch.capture.packets import SECOND
from wardwatch.kernels import Table
from wardwatch.protocols.keystrokes import MILLISECOND
from wardwatch.protocols.messages import Kind

MAX_KEYSTROKES = 1000
# `time` is when the echo passed, in nanoseconds since 1970. The rest are seconds; `pause` came before the key.
KEYSTROKE = np.dtype([("time", "i8"), ("echo", "f8"), ("ack", "f8"), ("pause", "f8"), ("hidden", "?")])
KEYSTROKE_KINDS = (Kind.KEYSTROKE, Kind.HIDDEN_KEYSTROKE)


class Ends(NamedTuple):
    src: int
    src_port: int
    dst: int
    dst_port: int


@dataclass
class TypingSession:
    ends: Ends
    link_time: float = 0  # seconds
    login_exchanges: int = 0
    from_the_start: bool = False  # whether the first keystrokes are still held
    keystrokes: Table = field(default_factory=lambda: np.empty(0, KEYSTROKE))

    def add(self, kinds: Table, times: Table, values: Table, codes: Table) -> None:
        """Takes the columns of this connection's next messages."""
        openings = np.flatnonzero(kinds == Kind.TYPING)
        if len(openings) and not len(self.keystrokes):
            self.link_time, self.login_exchanges = values[openings[0]] / SECOND, int(codes[openings[0]])
            self.from_the_start = True
        rows = np.flatnonzero(np.isin(kinds, KEYSTROKE_KINDS))
        new = np.empty(len(rows), KEYSTROKE)
        new["time"], new["echo"] = times[rows], values[rows] / SECOND
        new["ack"] = codes[rows] * (MILLISECOND / SECOND)
        new["hidden"] = kinds[rows] == Kind.HIDDEN_KEYSTROKE
        new["pause"] = np.where(kinds[rows - 1] == Kind.PAUSE, values[rows - 1] / SECOND, 0)
        if len(self.keystrokes) + len(new) > MAX_KEYSTROKES:
            self.from_the_start = False
        self.keystrokes = np.concatenate([self.keystrokes, new])[-MAX_KEYSTROKES:]
