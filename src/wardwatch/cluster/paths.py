"""How input files are shared out among workers, and named to the user."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path

from wardwatch.capture import gunzip
from wardwatch.capture.reader import STANDARD_INPUT
from wardwatch.capture.timeline import Inputs
from wardwatch.errors import InputError

_LEAST_RUNS_PER_WORKER = 2
_GZIP_RATIO = 3


def refuse_pipes(inputs: Inputs) -> None:
    for path in map(Path, [inputs] if isinstance(inputs, str | PathLike) else inputs):
        if path == STANDARD_INPUT or (path.exists() and not (path.is_file() or path.is_dir())):
            raise InputError(f"a cluster's workers read files by their paths, and '{path}' is no file")


def cuts_in(paths: Sequence[Path], most_bytes: int, workers: int) -> tuple[list[int], int]:
    """Where each run of whole files starts, and about how many bytes a run has once it is unpacked."""
    sizes = list(map(_unpacked_bytes, paths))
    run_bytes, cuts, filled = min(most_bytes, sum(sizes) // (_LEAST_RUNS_PER_WORKER * workers)), [0], 0
    for number, size in enumerate(sizes):
        if filled and filled + size / 2 > run_bytes:
            cuts.append(number)
            filled = 0
        filled += size
    return cuts, run_bytes


def as_given(remarks: Iterable[str], paths: Sequence[Path]) -> list[str]:
    """Workers know the files by their full paths, and start a remark with one."""
    return [
        remark
        if any(path.is_absolute() and remark.startswith(str(path)) for path in paths)
        else remark.removeprefix(f"{Path.cwd()}/")
        for remark in remarks
    ]


def _unpacked_bytes(path: Path) -> int:
    """A guess: gzip records the size only up to 4 GB, and of its last member."""
    with path.open("rb") as file:
        return path.stat().st_size * (_GZIP_RATIO if file.read(2) == gunzip.MAGIC else 1)
