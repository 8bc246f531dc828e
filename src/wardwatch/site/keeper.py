"""Keeps a live sensor's results without ever making it wait for the store.

They go to a spool in the site's folder, and a thread takes them from there to the store whenever it is there.
"""

import secrets
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import islice
from threading import Condition, Thread
from typing import Self

from wardwatch.errors import InputError
from wardwatch.site.daily_amounts import DailyAmounts
from wardwatch.site.entries import entries_of, results_of
from wardwatch.site.folder import Site
from wardwatch.site.keeping import Results, keep_within
from wardwatch.site.lessons import Lessons, load_lessons, read_lessons, write_lessons
from wardwatch.store.database import LaterFormat, StoreUnavailable
from wardwatch.store.decisions import last_lesson
from wardwatch.store.incident_queries import last_change
from wardwatch.store.incidents import Reviewed
from wardwatch.store.spool import Entry, Kind, Spool, SpoolError

# Each turn at the store is short, so that people and other sensors get theirs.
_AT_ONCE = {
    Kind.HEALTH: 100,
    Kind.INCIDENT: 300,
    Kind.DEVICE: 200,
    Kind.SCORED_HOUR: 1000,
    Kind.HOURLY_TOTAL: 3000,
}
RETRY_SECONDS = 2.0  # also how often an idle keeper looks for new verdicts
_PATIENCE_SECONDS, _LAST_SECONDS = 0.5, 30


class Keeper:
    def __init__(
        self, site: Site, on_kept: Callable[[Sequence[Reviewed], list[str]], None] | None = None
    ) -> None:
        """`on_kept` is called, in the keeper's thread, with the incidents that were revised and any warnings."""
        self._site, self._on_kept = site, on_kept or (lambda *_: None)
        folder, self._most_bytes = site.sensor_folder, site.settings.store.spool_megabytes * 10**6
        self._spool, self._lessons_path = (
            Spool(folder / "spool.db", self._most_bytes),
            folder / "lessons.json",
        )
        self._run, self._amounts = secrets.token_hex(4), DailyAmounts()
        self._unspooled: dict[tuple[Kind, str], Entry] = {}  # held in memory while the disk is full
        self._state, self._has_news, self._is_closing = Condition(), True, False
        self._store_problem: str | None = None
        self._spool_problem: str | None = None
        self._thread = Thread(target=self._deliver, name="keeper", daemon=True)
        self._resources, self.lessons = ExitStack(), Lessons()

    def __enter__(self) -> Self:
        try:
            self._learn()
        except StoreUnavailable as error:
            self._store_problem, self.lessons = str(error), read_lessons(self._lessons_path)
        self._resources.enter_context(self._site.store.kept_open())
        self._resources.callback(self._spool.close)
        if warnings := self._site.warnings:
            self._on_kept([], warnings)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        """Delivers what waits, if the store is there. The rest waits for the next run."""
        with self._state:
            self._is_closing = self._has_news = True
            self._state.notify_all()
        self._thread.join(_LAST_SECONDS)
        if waiting := self.waiting - len(self._unspooled):
            self._on_kept(
                [],
                [f"{waiting:,} results have not reached the store; the next run of this sensor sends them"],
            )
        self._resources.close()

    @property
    def waiting(self) -> int:
        """How many results have yet to reach the store."""
        with suppress(SpoolError):
            return len(self._unspooled) + self._spool.count()
        return len(self._unspooled)

    @property
    def is_blocked(self) -> bool:
        """Whether the store takes nothing, so that no new alarm can reach an output."""
        return self._store_problem is not None

    @property
    def problem(self) -> str | None:
        lost = ", ".join(f"{count:,} {name}" for name, count in list(self._spool.lost.items()))
        problems = (
            self._store_problem and f"results wait for the store: {self._store_problem}",
            self._spool_problem and f"results cannot be put aside: {self._spool_problem}",
            lost and f"lost on the way to the store: {lost}",
        )
        return "; ".join(filter(None, problems)) or None

    def keep(self, results: Results) -> bool:
        """Returns whether the results would now outlast a crash. If not, keep them again later."""
        results = replace(results, incidents=list(map(self._amounts.of, results.incidents)))
        entries = list(entries_of(results, self._run))
        with self._state:
            self._has_news = True
            self._state.notify_all()
            waiting = self._with_unspooled(entries)
            try:
                self._spool.put(list(waiting.values()))
            except SpoolError as error:
                self._spool_problem = str(error)
                return self._hold(waiting)
            self._unspooled, self._spool_problem = {}, None
            return True

    def _with_unspooled(self, entries: list[Entry]) -> dict[tuple[Kind, str], Entry]:
        waiting = dict(self._unspooled)
        for entry in entries:
            earlier = waiting.get(entry[:2])
            waiting[entry[:2]] = (
                entry._replace(sample=earlier.sample) if earlier and not entry.sample else entry
            )
        return waiting

    def _hold(self, waiting: dict[tuple[Kind, str], Entry]) -> bool:
        """A store on another disk may still take them."""
        if (
            sum(len(entry.document) + len(entry.sample or b"") for entry in waiting.values())
            > self._most_bytes
        ):
            return False
        self._unspooled = waiting
        self._state.wait_for(lambda: not self._unspooled or self._store_problem, _PATIENCE_SECONDS)
        return not self._unspooled

    def _deliver(self) -> None:
        while True:
            with self._state:
                self._state.wait_for(
                    lambda: self._is_closing or (self._has_news and not self._store_problem), RETRY_SECONDS
                )
                self._has_news, is_last = False, self._is_closing
            try:
                while self._deliver_some():
                    self._store_problem = None
                self._learn()
                self._store_problem = None
            except InputError as error:
                self._store_problem = str(error)
            except Exception as error:  # the thread must go on, and the fault must show
                self._store_problem = f"unexpected {type(error).__name__}"
            if is_last:
                return

    def _deliver_some(self) -> bool:
        spooled, held, up_to = list[Entry](), list[Entry](), dict[Kind, int]()
        for kind, limit in _AT_ONCE.items():
            if kind == Kind.HOURLY_TOTAL and any(entry.kind == Kind.DEVICE for entry in spooled + held):
                break  # totals go under the ids that their devices get in the store
            with suppress(SpoolError):
                entries, up_to[kind] = self._spool.oldest(kind, limit)
                spooled += entries
            with self._state:
                held += islice((entry for entry in self._unspooled.values() if entry.kind == kind), limit)
        if not spooled and not held:
            return False
        revised, warnings = self._store(spooled + held)
        with suppress(SpoolError):
            self._spool.remove(up_to)
        with self._state:
            for entry in held:
                if self._unspooled.get(entry[:2]) is entry:
                    del self._unspooled[entry[:2]]
            self._state.notify_all()
        if revised or warnings:
            self._on_kept(revised, warnings)
        return True

    def _store(self, entries: list[Entry]) -> tuple[list[Reviewed], list[str]]:
        """An entry that cannot be stored is found by halving, and dropped, so that it does not hold up the rest."""
        revised, warnings = dict[int, Reviewed](), list[str]()
        try:
            batches = list(results_of(entries))
            with self._site.store.writing() as connection:
                for results in batches:
                    before = last_change(connection)
                    kept, told = keep_within(connection, self._site, results)
                    revised |= {one.changed: one for one in kept if one.changed > before}
                    warnings += told
        except (StoreUnavailable, LaterFormat, MemoryError):
            raise
        except Exception as error:
            if len(entries) == 1:
                self._spool.lost[f"results that could not be stored ({type(error).__name__})"] += 1
                return [], []
            first, second = (
                self._store(entries[: len(entries) // 2]),
                self._store(entries[len(entries) // 2 :]),
            )
            return first[0] + second[0], first[1] + second[1]
        return list(revised.values()), warnings

    def _learn(self) -> None:
        with self._site.store.reading() as connection:
            if last_lesson(connection) == self.lessons.number:
                return
        self.lessons = load_lessons(self._site)
        if self._site.store.path is None:
            with suppress(OSError, InputError):
                self._lessons_path.parent.mkdir(mode=0o700, exist_ok=True)
                write_lessons(self._lessons_path, self.lessons)
