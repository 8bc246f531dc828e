"""Tells what `watch` was given, and opens it."""

import socket
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from io import BufferedReader
from pathlib import Path
from threading import Event
from typing import Any

from wardwatch.capture.ring import packet_socket
from wardwatch.capture.timeline import Timeline
from wardwatch.errors import InputError
from wardwatch.flows.source import Packets, Source
from wardwatch.flows.traffic import Traffic
from wardwatch.growing import Growing
from wardwatch.live.feed import Feed
from wardwatch.live.folder import Folder
from wardwatch.live.interface import Interface
from wardwatch.live.pipe import Pipe
from wardwatch.logs.following import FollowedLogs
from wardwatch.logs.inputs import find_logs, holds_logs, is_log
from wardwatch.settings.sensor import Sensor
from wardwatch.threads import in_background

_RUNS_IN_HAND = 16  # of half a second, by which the meter may get ahead while the detectors are busy
_FIRST_BYTES = 1 << 16


class Origin(ABC):
    silence_seconds = 120
    _feed: Feed | None = None

    def __init__(self, given: str) -> None:
        self.name = given

    @property
    def drops(self) -> int:
        return self._feed.drops if self._feed else 0

    @abstractmethod
    def open(self, settings: Sensor, positions: dict[str, Any], stop: Event) -> Source | None:
        """None for as long as there is nothing that tells captures from logs."""

    def _packets(self, feed: Feed) -> Source:
        self._feed = feed
        return Packets(feed, feed.reading)


class _InterfaceOrigin(Origin):
    def __init__(self, given: str) -> None:
        super().__init__(given)
        packet_socket(given).close()  # refuses at once what would be refused after compiling

    def open(self, settings: Sensor, positions: dict[str, Any], stop: Event) -> Source:
        self._feed = Interface(self.name, settings.ring_megabytes, stop)
        return _ReadAhead(self._feed, self._feed.reading)


class _ReadAhead(Packets):
    """An interface does not wait for us."""

    def traffic(self, *, flows: bool, batch_rows: int) -> Iterator[Traffic]:
        return in_background(super().traffic(flows=flows, batch_rows=batch_rows), _RUNS_IN_HAND)


class _PipeOrigin(Origin):
    def __init__(self) -> None:
        super().__init__("standard input")
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("standard input is closed or a terminal; pipe a capture or a log into it")
        self._pipe = Growing(sys.stdin.fileno())
        self._file: BufferedReader = BufferedReader(self._pipe, _FIRST_BYTES)

    def open(self, settings: Sensor, positions: dict[str, Any], stop: Event) -> Source | None:
        start = self._file.peek(_FIRST_BYTES)
        if not (start or self._pipe.ended):
            return None
        return FollowedLogs(self._file, stop) if is_log(start) else self._packets(Pipe(self._file, stop))


class _FilesOrigin(Origin):
    silence_seconds = 3900  # files may arrive whole, once an hour

    def __init__(self, path: Path) -> None:
        super().__init__(str(path))
        self._path = path
        find_logs(path)  # refuses files that need converting

    def open(self, settings: Sensor, positions: dict[str, Any], stop: Event) -> Source | None:
        if holds_logs(self._path):
            return FollowedLogs(self._path, stop, positions)
        try:
            Timeline(self._path)
        except InputError:
            return None
        return self._packets(Folder(self._path, positions, stop))


def origin_of(given: str) -> Origin:
    if given == "-":
        return _PipeOrigin()
    interfaces = [name for _, name in socket.if_nameindex()]
    if given in interfaces:
        return _InterfaceOrigin(given)
    if Path(given).is_dir() or Path(given).is_file():
        return _FilesOrigin(Path(given).resolve())
    raise InputError(f"{given} is no folder, file or interface; the interfaces are {', '.join(interfaces)}")
