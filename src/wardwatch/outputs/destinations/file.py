"""A file with one record a line."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wardwatch.outputs.destinations.destination import Send
from wardwatch.outputs.formats.registry import FORMATS
from wardwatch.settings.outputs import Output


@contextmanager
def appending(output: Output, folder: Path) -> Iterator[Send]:
    """The file is opened anew for each batch, so it can be rotated without a signal."""
    lines: list[bytes] = []
    yield lambda record: lines.append(FORMATS[output.format].line(record) + b"\n")
    path = folder / str(output.file)
    if path.exists() and not path.is_file():
        raise OSError("it is not a regular file")
    with open(path, "a+b", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        if file.tell():
            file.seek(-1, os.SEEK_END)
            if file.read(1) != b"\n":  # a kill or a full disk cut the last line short
                lines.insert(0, b"\n")
        file.write(b"".join(lines))
        file.flush()
        os.fsync(file.fileno())
