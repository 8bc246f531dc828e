"""Where a sensor goes on after a restart."""

import json
from collections import deque
from pathlib import Path
from typing import Any

from wardwatch.files import replacing
from wardwatch.flows.traffic import Traffic

# So much is read again after a restart. It refills the detectors' windows, and the store knows the incidents.
_READ_AGAIN_TICKS, _STEP_TICKS = 3600, 300


class Bookmark:
    def __init__(self, folder: Path, source: str) -> None:
        self._path, self._source = folder / "positions.json", source
        self._marks: deque[tuple[int, dict[str, Any]]] = deque()
        self._tick = 0
        try:
            self._saved = json.loads(self._path.read_bytes())
        except (FileNotFoundError, ValueError):  # without it, all is read again
            self._saved = {}

    def positions(self) -> dict[str, Any]:
        return self._saved.get(self._source, {})

    def advance(self, traffic: Traffic) -> None:
        if not traffic.positions:
            return
        self._tick = traffic.tick
        if not self._marks or self._tick - self._marks[-1][0] >= _STEP_TICKS:
            self._marks.append((self._tick, traffic.positions))
        while len(self._marks) > 1 and self._tick - self._marks[1][0] >= _READ_AGAIN_TICKS:
            self._marks.popleft()

    def save(self) -> None:
        """Call it once all that has been found is stored for good."""
        if self._marks and self._tick - self._marks[0][0] >= _READ_AGAIN_TICKS:
            with replacing(self._path, private=True) as partial:
                partial.write_text(json.dumps(self._saved | {self._source: self._marks[0][1]}))
            self._marks.popleft()
