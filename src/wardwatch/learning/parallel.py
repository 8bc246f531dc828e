"""Runs jobs that release the interpreter's lock on all the cores that this process may use."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def each(job: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    work = list(items)
    if len(work) < 2:
        return [job(item) for item in work]
    pool = ThreadPoolExecutor(CORES)
    try:
        return list(pool.map(job, work))
    finally:
        pool.shutdown(cancel_futures=True)
