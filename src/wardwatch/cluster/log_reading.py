"""Parses logs on a cluster's workers, a run of whole files on each."""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain, islice, pairwise
from pathlib import Path

from distributed import Client

from wardwatch.cluster.feeds import Feed
from wardwatch.cluster.paths import as_given, cuts_in
from wardwatch.cluster.workers import Workers
from wardwatch.logs.harvest import Harvest
from wardwatch.logs.log import read_log

RUN_BYTES = 128 << 20  # unpacked
READ_AHEAD_ROWS = 2_000_000


def read_logs(client: Client, paths: Sequence[Path]) -> Iterator[Iterator[Harvest]]:
    """The blocks of each run, in the order of the files."""
    workers = Workers(client, paths)
    count = len(workers.addresses())
    cuts, _ = cuts_in(paths, RUN_BYTES, count)
    runs = ([path.absolute() for path in paths[start:end]] for start, end in pairwise([*cuts, len(paths)]))
    feeds = deque[Feed]()
    try:
        while True:
            feeds += (Feed(workers, _Parsing, run) for run in islice(runs, max(count - len(feeds), 0)))
            if not feeds:
                return
            yield (_named_as_given(block, paths) for block in feeds[0].items())
            feeds.popleft()
    finally:
        for feed in feeds:
            feed.close()


def _named_as_given(block: Harvest, paths: Sequence[Path]) -> Harvest:
    block.warnings = dict.fromkeys(as_given(block.warnings, paths))
    block.damage = dict.fromkeys(as_given(block.damage, paths))
    return block


class _Parsing:
    def __init__(self, paths: list[Path]) -> None:
        self._unread, self._ahead = chain.from_iterable(map(read_log, paths)), deque[Harvest]()

    def prepare(self) -> None:
        rows = 0
        while rows < READ_AHEAD_ROWS and (block := next(self._unread, None)):
            self._ahead.append(block)
            rows += block.rows

    def items(self, start: None) -> Iterator[Harvest]:
        while self._ahead:
            yield self._ahead.popleft()
        yield from self._unread
