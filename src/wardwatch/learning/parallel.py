"""Runs jobs side by side: on all the cores that this process may use, or on a cluster."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

# Within `cluster.connect`: given a job and items, it gives the results in order.
CLUSTER_MAP: ContextVar[Callable[[Any, Any], Iterator[Any]] | None] = ContextVar("map", default=None)


def spread(
    job: Callable[[Item], Result],
    items: Iterable[Item],
    otherwise: Callable[[Callable[[Item], Result], Iterable[Item]], Iterable[Result]] = map,
) -> list[Result]:
    """On the cluster, if there is one. It gets a copy of the job, so only what the job returns counts."""
    return list((CLUSTER_MAP.get() or otherwise)(job, items))


def each(job: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """In threads, for jobs that release the interpreter's lock."""
    work = list(items)
    if len(work) < 2:
        return [job(item) for item in work]
    pool = ThreadPoolExecutor(CORES)
    try:
        return list(pool.map(job, work))
    finally:
        pool.shutdown(cancel_futures=True)
