"""Writes files so that a failure loses nothing."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from wardwatch.errors import InputError


@contextmanager
def replacing(path: Path, private: bool = False) -> Iterator[Path]:
    """Yield a temporary path to write to, which takes the place of `path` only if the block succeeds."""
    check_output(path)
    if path.exists() and not path.is_file():
        yield path  # a pipe or a device is written to, never replaced
        return
    partial = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        if private:
            partial.touch(mode=0o600)
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def check_output(output: Path | None, inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any long work, an output that cannot be written or that is one of the inputs."""
    if output is None:
        return
    if output.is_dir() or not output.parent.is_dir():
        cause = "it is a folder" if output.is_dir() else f"the folder {output.parent} does not exist"
        raise InputError(f"cannot write {output}: {cause}")
    if output.is_file() and any(path.exists() and output.samefile(path) for path in inputs):
        raise InputError(f"{output} is an input; write the result to another file")
