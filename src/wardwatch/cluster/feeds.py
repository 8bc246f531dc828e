"""A job that stays on one worker and hands over its items one at a time, in order, whichever workers are lost."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from threading import Timer
from typing import Any, Protocol
from uuid import uuid4

from wardwatch.cluster.workers import WorkerLostError, Workers
from wardwatch.errors import InputError
from wardwatch.threads import in_background

MOST_LOSSES = 3  # in a row; more would be a job that kills its workers
_IDLE_SECONDS = 900  # a worker then lets go of a job, in case its client has died
_ITEMS_AHEAD = 3


class Job(Protocol):
    def prepare(self) -> None:
        """Do what can be done before the items are asked for."""

    def items(self, start: Any) -> Iterator[Any]:
        """The same every time, and none of them None."""


class Feed:
    """Makes a job on a worker, by calling `make` with the arguments, and has it prepare."""

    def __init__(self, workers: Workers, make: Callable[..., Job], *arguments: Any) -> None:
        self._workers, self._making = workers, (make, *arguments)
        self._place()

    def _place(self) -> None:
        self._token, self._worker = uuid4().hex, self._workers.borrow()
        self._prepared = self._workers.submit(self._worker, _prepare, self._token, *self._making)

    def items(self, start: Any = None) -> Iterator[Any]:
        """A job that is lost runs again on another worker, which leaves out the items that have come."""
        taken = losses = 0
        try:
            while True:
                try:
                    self._workers.result(self._prepared, self._worker)
                    self._call(_begin, start, taken)
                    while (item := self._call(_take)) is not None:
                        taken, losses = taken + 1, 0
                        yield item
                    return
                except WorkerLostError:
                    if (losses := losses + 1) > MOST_LOSSES:
                        raise InputError(
                            f"{losses} workers in a row were lost on the same input; they may lack memory"
                        ) from None
                    self.close()
                    self._place()
        finally:
            self.close()

    def close(self) -> None:
        if self._worker:
            self._workers.give_back(self._worker, _drop, self._token, self._prepared)
            self._worker = ""

    def _call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        future = self._workers.submit(self._worker, function, self._token, *arguments)
        return self._workers.result(future, self._worker)


# The rest runs on workers. A job is no result of a task, which Dask might copy to a peer or spill to disk.
_KEPT: dict[str, tuple[Any, Timer]] = {}


def _keep(token: str, kept: Any) -> None:
    timer = Timer(_IDLE_SECONDS, _drop, [token])
    timer.daemon = True
    _KEPT[token] = kept, timer
    timer.start()


def _claim(token: str) -> Any:
    try:
        kept, timer = _KEPT.pop(token)
    except KeyError:
        raise WorkerLostError from None
    timer.cancel()
    return kept


def _prepare(token: str, make: Callable[..., Job], *arguments: Any) -> None:
    job = make(*arguments)
    job.prepare()
    _keep(token, job)


def _begin(token: str, start: Any, taken: int) -> None:
    items = _claim(token).items(start)
    for _ in range(taken):
        next(items)
    _keep(token, in_background(items, _ITEMS_AHEAD))


def _take(token: str) -> Any:
    items = _claim(token)
    if (item := next(items, None)) is not None:
        _keep(token, items)
    return item


def _drop(token: str, *_after: object) -> None:
    with suppress(WorkerLostError):
        _claim(token)
