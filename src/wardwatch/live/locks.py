"""Keeps the sensors that share a site's folder out of each other's way."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from wardwatch.errors import InputError
from wardwatch.site.folder import Site


@contextmanager
def own_folder(site: Site) -> Iterator[Path]:
    site.sensor_folder.mkdir(mode=0o700, exist_ok=True)
    with ExitStack() as held:
        try:
            held.enter_context(_locked(site.sensor_folder, fcntl.LOCK_NB))
        except BlockingIOError:
            raise InputError(
                f"the sensor {site.settings.sensor.name} is already watching for {site.folder}; give this one a --name"
            ) from None
        yield site.sensor_folder


def turn_to_learn(site: Site) -> AbstractContextManager[None]:
    return _locked(site.folder)


@contextmanager
def _locked(folder: Path, options: int = 0) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | options)
        yield
    finally:
        os.close(descriptor)
