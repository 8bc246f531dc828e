"""A pipe that reads like a growing file."""

import os
import select
from io import RawIOBase
from typing import Any


class Growing(RawIOBase):
    """Gives nothing, rather than waiting, until more has come."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor, self.ended = descriptor, False

    def readable(self) -> bool:
        return True

    def wait(self, seconds: float) -> bool:
        return bool(select.select([self._descriptor], [], [], seconds)[0])

    def readinto(self, buffer: Any) -> int:
        if self.ended or not self.wait(0):
            return 0
        count = os.readv(self._descriptor, [buffer])
        self.ended = count == 0
        return count
