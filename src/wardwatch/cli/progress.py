"""Tells on standard error how long work is going."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from wardwatch.errors import InputError
from wardwatch.text import printable

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

    from wardwatch.flows.summary import Summary

_QUIET_SECONDS = 1


@contextmanager
def reading_progress() -> Iterator[Callable[[int, int | None], None]]:
    """Yields what to call with the bytes read and their total. The bar shows on a terminal, on long work."""
    from rich.console import Console

    from wardwatch.kernels import on_first_compilation

    started, console = time.monotonic(), Console(stderr=True)
    bars: list[tuple[Progress, TaskID]] = []

    def show(done: int, total: int | None) -> None:
        if not console.is_terminal or time.monotonic() - started < _QUIET_SECONDS:
            return
        if not bars:
            from rich.progress import DownloadColumn, Progress

            bar = Progress(*Progress.get_default_columns(), DownloadColumn(), console=console, transient=True)
            bars.append((shown.enter_context(bar), bar.add_task("Reading")))
        bars[0][0].update(bars[0][1], completed=done, total=total)

    notice = (
        "Compiling the packet kernels for this machine. This happens once, and takes about half a minute."
    )
    with ExitStack() as shown, on_first_compilation(lambda: console.print(notice, soft_wrap=True)):
        yield show


def warn(warnings: list[str]) -> None:
    for warning in warnings:
        print(f"warning: {printable(warning)}", file=sys.stderr)


def tell_problems(summary: "Summary") -> None:
    """Called after the results are out: a damaged input costs its own rest, and nothing else."""
    warn(summary.warnings)
    if summary.damage:
        more = f" (and {len(summary.damage) - 1:,} more inputs)" if len(summary.damage) > 1 else ""
        raise InputError(summary.damage[0] + more)
