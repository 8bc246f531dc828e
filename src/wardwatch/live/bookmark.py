"""Where a sensor goes on after a restart, and the lock that keeps it from running twice."""

import fcntl
import json
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from wardwatch.errors import InputError
from wardwatch.files import replacing
from wardwatch.flows.traffic import Traffic
from wardwatch.site.folder import Site

# So much is read again after a restart. It refills the detectors' windows, and the store knows the incidents.
_READ_AGAIN_TICKS, _STEP_TICKS = 3600, 300


@contextmanager
def own_folder(site: Site) -> Iterator[Path]:
    folder, sensor = site.sensor_folder, site.settings.sensor.name
    folder.mkdir(mode=0o700, exist_ok=True)
    (folder / "lock").touch(mode=0o600)
    with (folder / "lock").open() as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"the sensor {sensor} is already watching for {site.folder}; give this one a --name"
            ) from None
        yield folder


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
