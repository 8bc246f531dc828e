"""Bash behind a line editor that is slow in one of several ways: slow_shell.py MANNER SECONDS START_SECONDS."""

import os
import pty
import random
import sys
import time

# How long a key takes, from the usual delay and the number of keys already on the line.
MANNERS = {
    "steady": lambda seconds, column: seconds,
    "loaded": lambda seconds, column: random.expovariate(1 / seconds),
    "polling": lambda seconds, column: -time.monotonic() % (2 * seconds),
    "highlighting": lambda seconds, column: seconds * (0.3 + column / 12),
}


def main(manner: str, seconds: str, start_seconds: str) -> None:
    column = 0

    def read_key(terminal: int) -> bytes:
        nonlocal column
        key = os.read(terminal, 1)
        time.sleep(MANNERS[manner](float(seconds), column))
        column = 0 if key == b"\r" else column + 1
        return key

    random.seed(seconds)
    time.sleep(float(start_seconds))
    pty.spawn("bash", stdin_read=read_key)


if __name__ == "__main__":
    main(*sys.argv[1:])
