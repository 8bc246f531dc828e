"""A cluster's workers: which there are, whether they are fit for the work, and what happens when one is lost."""

import hashlib
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from distributed import Client, Future, KilledWorker, fire_and_forget
from distributed.client import ClosedClientError
from distributed.comm import CommClosedError

from wardwatch.cluster.addresses import require_tls
from wardwatch.errors import InputError

WAIT_FOR_WORKER_SECONDS = 30
_POLL_SECONDS = 0.5
_SCHEDULER_LOST = "the connection to the cluster's scheduler was lost"


class WorkerLostError(Exception):
    pass


class Workers:
    def __init__(self, client: Client, inputs: Sequence[Path] = ()) -> None:
        """Each worker must be able to read the `inputs`."""
        self._client, self._sizes = client, {str(path.absolute()): path.stat().st_size for path in inputs}
        self._checked: set[str] = set()
        self._jobs = Counter[str]()
        self.addresses()

    def addresses(self) -> list[str]:
        """Of those that are there now. Each is checked when it is first seen."""
        deadline = time.monotonic() + WAIT_FOR_WORKER_SECONDS
        while not (fit := [worker for worker in self._present() if self._check(worker)]):
            if time.monotonic() > deadline:
                raise InputError(f"the cluster has had no worker for {WAIT_FOR_WORKER_SECONDS} seconds")
            time.sleep(_POLL_SECONDS)
        return fit

    def borrow(self) -> str:
        """The worker with the fewest of our jobs."""
        worker = min(self.addresses(), key=self._jobs.__getitem__)
        self._jobs[worker] += 1
        return worker

    def give_back(self, worker: str, tidy: Callable[..., None], *arguments: Any) -> None:
        self._jobs[worker] -= 1
        with suppress(InputError):  # with the scheduler gone there is nothing to tidy
            if worker in self._present():
                fire_and_forget(self.submit(worker, tidy, *arguments))

    def share(self, value: Any) -> Future:
        """Stands for the value in many tasks. Unlike scattered data, it outlives the worker that has it."""
        return self.submit(None, partial(_same, value))

    def submit(self, worker: str | None, function: Callable[..., Any], *arguments: Any) -> Future:
        with _scheduler():
            return self._client.submit(function, *arguments, workers=worker and [worker], pure=False)

    def result(self, future: Future, worker: str | None = None) -> Any:
        """Dask would wait for ever for a worker that is gone, and its own timeout cuts long transfers off."""
        with _scheduler(), ThreadPoolExecutor(1) as thread:
            outcome = thread.submit(future.result)
            try:
                while wait([outcome], _POLL_SECONDS).not_done:
                    if worker not in self.addresses() and worker:
                        raise WorkerLostError
                return outcome.result()
            except KilledWorker:
                raise WorkerLostError from None
            finally:
                if not outcome.done():
                    future.cancel()

    def _present(self) -> list[str]:
        with suppress(OSError), _scheduler():
            if self._client.status == "running":
                return sorted(self._client.nthreads())
        raise InputError(_SCHEDULER_LOST)

    def _check(self, worker: str) -> bool:
        """False for one that has just been lost."""
        if worker in self._checked:
            return True
        require_tls(worker, "worker")
        try:
            theirs = self._client.run(release, workers=[worker])[worker]
            if theirs != release():
                raise InputError(f"worker {worker} runs Wardwatch {theirs}, and this is {release()}")
            fault = self._client.run(_first_unreadable, self._sizes, workers=[worker])[worker]
        except (ImportError, AttributeError):
            raise InputError(f"worker {worker} does not have Wardwatch {release()} installed") from None
        except (OSError, KeyError):
            return False
        if fault:
            raise InputError(f"worker {worker} {fault}; every worker needs the inputs under the same paths")
        self._checked.add(worker)
        return True


@cache
def release() -> str:
    """The version, and a digest of the source: two checkouts may differ under one version."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return f"{version('wardwatch')} ({digest.hexdigest()[:8]})"


def _first_unreadable(sizes: dict[str, int]) -> str | None:
    for name, size in sizes.items():
        try:
            with Path(name).open("rb") as file:
                if file.seek(0, 2) < size:  # the newest capture may still grow
                    return f"has another file at {name}"
        except OSError as error:
            return f"cannot read {name} ({error.strerror})"
    return None


def _same(value: Any) -> Any:
    return value


@contextmanager
def _scheduler() -> Iterator[None]:
    try:
        yield
    except (CommClosedError, ClosedClientError, CancelledError):
        raise InputError(_SCHEDULER_LOST) from None
