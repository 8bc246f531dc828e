"""Tells logs from captures, by their content."""

import ctypes
import os
import sys
from collections.abc import Sequence
from io import BufferedReader, BytesIO
from os import PathLike
from pathlib import Path
from typing import NamedTuple, cast

from wardwatch.capture import pcap, pcapng
from wardwatch.capture.reader import STANDARD_INPUT
from wardwatch.capture.timeline import Inputs
from wardwatch.errors import InputError
from wardwatch.logs.content import Content, files_in, head_of, name_of
from wardwatch.logs.log import check_log
from wardwatch.logs.recognition import HEAD_BYTES, NotALogError

_CAPTURE_MAGIC, _MAGIC_BYTES = (*pcap.MAGIC, pcapng.MAGIC), 4


class FoundLogs(NamedTuple):
    paths: list[Path]
    warnings: list[str]


def is_log(first_bytes: bytes) -> bool:
    """Whether a stream that starts so, gzipped or not, is for the reader of logs to accept or refuse."""
    head = Content(BufferedReader(BytesIO(first_bytes))).read(_MAGIC_BYTES)
    return bool(head) and not any(magic.startswith(head) for magic in _CAPTURE_MAGIC)


def holds_logs(path: Path) -> bool:
    """A folder does if it has a log and no capture."""
    try:
        return bool(find_logs(path).paths)
    except InputError:
        return False


def find_logs(inputs: Inputs) -> FoundLogs:
    """None where the inputs are captures. Raises InputError where they are both, or where a file is neither."""
    given = [Path(path) for path in ([inputs] if isinstance(inputs, str | PathLike) else inputs)]
    logs, captures, left_out = list[Path](), list[Path](), list[str]()
    for path in given:
        if path == STANDARD_INPUT:
            (logs if is_log(cast(BufferedReader, sys.stdin.buffer).peek(HEAD_BYTES)) else captures).append(
                path
            )
        elif path.is_dir():
            found = _logs_in(files_in(path), left_out)
            logs += found
            captures += [] if found else [path]
        elif "pipe:" in os.path.realpath(path) and path.is_fifo():
            (logs if is_log(_peek_at_pipe(path)) else captures).append(path)
        elif not path.is_file() or _is_capture(path):
            captures.append(path)
        elif len(given) > 1 and not path.stat().st_size:
            left_out.append(f"{path}: it is empty")
        else:
            _check(path)
            logs.append(path)
    if logs and captures:
        if not captures[0].exists() and captures[0] != STANDARD_INPUT:
            raise InputError(f"{captures[0]} does not exist")
        raise InputError(
            f"{name_of(logs[0])} is a log and {name_of(captures[0])} is not; give captures and logs in separate "
            "runs, since traffic that is in both would count twice"
        )
    more = f" (and {len(left_out) - 1:,} more files)" if len(left_out) > 1 else ""
    unique = {path.resolve(): path for path in logs}
    return FoundLogs(list(unique.values()), [f"left out {reason}{more}" for reason in left_out[:1]])


def _peek_at_pipe(path: Path) -> bytes:
    """For the shell's `<(command)` on Linux, whose tee(2) copies from a pipe and takes nothing out."""
    reading, writing = os.pipe()
    with path.open("rb") as pipe, os.fdopen(reading, "rb") as copy:
        ctypes.CDLL(None).tee(pipe.fileno(), writing, ctypes.c_size_t(HEAD_BYTES), 0)
        os.close(writing)
        return copy.read()


def _is_capture(path: Path) -> bool:
    with path.open("rb") as file:
        content = Content(file)
        head = content.read(_MAGIC_BYTES)
    return head in _CAPTURE_MAGIC or (not head and (content.cut_off or content.damaged))


def _check(path: Path) -> None:
    try:
        check_log(head_of(path), path)
    except InputError as error:
        raise type(error)(f"{path}: {error}") from None


def _logs_in(files: Sequence[Path], left_out: list[str]) -> list[Path]:
    """Captures show more than logs of them do, so a folder that has any is one of captures."""
    if any(head_of(path)[:_MAGIC_BYTES] in _CAPTURE_MAGIC for path in files):
        return []
    logs, unconverted = [], []
    for path in files:
        try:
            _check(path)
            logs.append(path)
        except NotALogError:
            left_out.append(f"{path}, which is no log")
        except InputError as error:
            unconverted.append(str(error))
    if unconverted and not logs:
        raise InputError(unconverted[0])
    left_out[:0] = unconverted
    return logs
