"""Lets the stages of a pipeline run side by side."""

from collections.abc import Iterable, Iterator
from queue import SimpleQueue
from threading import Event, Semaphore, Thread
from typing import TypeVar

Item = TypeVar("Item")


def in_background(items: Iterable[Item], ahead: int = 2) -> Iterator[Item]:
    """Produce the items in a thread of their own, at most `ahead` before they are asked for."""
    ready: SimpleQueue[tuple[Item] | BaseException | None] = SimpleQueue()
    room, abandoned = Semaphore(ahead), Event()

    def produce() -> None:
        try:
            for item in items:
                ready.put((item,))
                room.acquire()
                if abandoned.is_set():
                    return
            ready.put(None)
        except BaseException as error:
            ready.put(error)

    Thread(target=produce, daemon=True).start()
    try:
        while (outcome := ready.get()) is not None:
            if isinstance(outcome, BaseException):
                raise outcome
            room.release()
            yield outcome[0]
    finally:
        abandoned.set()
        room.release()
