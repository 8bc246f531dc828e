"""Keeps a running scanner's baseline current: through a learning period, a later `learn`, and verdicts.

The slow work runs in a thread of its own, so that packets keep being read.
"""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from wardwatch.baseline.detector import BaselineDetector
from wardwatch.errors import InputError
from wardwatch.flows.summary import Summary
from wardwatch.flows.traffic import Traffic
from wardwatch.live.learning import LearningPeriod
from wardwatch.live.listener import Listener
from wardwatch.live.locks import turn_to_learn
from wardwatch.live.pace import Pace
from wardwatch.pipeline import Scanner
from wardwatch.site.folder import Site
from wardwatch.site.keeper import Keeper
from wardwatch.site.learned import History
from wardwatch.site.learning import add_history
from wardwatch.site.scanning import baseline_detector

_RETRY_DAYS = 1 / 24
_WAIT_FOR_STORE_SECONDS = 60


class Baselines:
    def __init__(self, site: Site, scanner: Scanner, keeper: Keeper, listener: Listener) -> None:
        self._site, self._scanner, self._keeper, self._listener = site, scanner, keeper, listener
        self.detector: BaselineDetector | None = None
        self._period: LearningPeriod | None = None
        self._thread, self._checkpoints = ThreadPoolExecutor(1), Pace(600, share=0.005)
        self._pending: Future[BaselineDetector | None] | None = None
        self._version: tuple[int | None, int] = None, 0  # when the site was learned, and its verdicts
        self._learned_at: int | None = None
        self._is_same_learning = self._is_learning_pending = False

    @property
    def is_learning(self) -> bool:
        return self._period is not None

    @property
    def is_ready_to_learn(self) -> bool:
        return self._period is not None and self._period.is_over and self._pending is None

    def start(self, folder: Path, learn_days: float | None) -> None:
        self._use(self._load())
        period = LearningPeriod(self._site, folder, learn_days) if learn_days else None
        self._period = period if period and (period.has_begun or self.detector is None) else None

    def advance(self, traffic: Traffic) -> None:
        if self._period:
            self._period.advance(traffic)

    def keep_up(self, traffic: Traffic, summary: Summary, is_behind: bool) -> None:
        """A sensor that `is_behind` reads recorded traffic, so it can wait for the baseline at no loss."""
        if self._period and self.is_ready_to_learn:
            self._is_learning_pending = True
            self._pending = self._thread.submit(
                self._learn, self._period.history(), self._period.span, summary
            )
        elif self._pending is None and self._version_now() != self._version:
            self._pending = self._thread.submit(self._load)
        if self._pending and (is_behind or self._pending.done()):
            earlier = self.detector
            self._take_up()
            if self.detector and self.detector is not earlier:
                self.detector.advance(traffic)
        if self._period:
            self._period.tidy()
            if self._checkpoints.is_due:
                with self._checkpoints.running(), self._listener.tolerating():
                    self._period.save()

    def finish(self) -> None:
        if self._pending:
            self._take_up()
        if self._period:
            self._period.save()

    def _take_up(self) -> None:
        assert self._pending is not None
        try:
            self._use(self._pending.result())
            if self._period and self._is_learning_pending:
                self._period.discard()
                self._period = None
        except (InputError, OSError) as error:
            self._listener.warning(f"the baseline stays as it was: {error}")
            if self._period and self._is_learning_pending:
                self._period.prolong(_RETRY_DAYS)
        self._pending, self._is_learning_pending = None, False

    def _use(self, loaded: BaselineDetector | None) -> None:
        if loaded and self.detector and self._is_same_learning:
            self.detector.take_verdicts_of(loaded)
            return
        self.detector = loaded
        self._scanner.use_baseline(loaded)

    def _load(self) -> BaselineDetector | None:
        self._version = self._version_now()
        detector = baseline_detector(self._site, self._keeper.lessons)
        self._is_same_learning, self._learned_at = self._learned_at == self._version[0], self._version[0]
        return detector

    def _learn(self, history: History, span: range, summary: Summary) -> BaselineDetector | None:
        """The devices, and the alarms whose traffic is left out, come from the store."""
        give_up = time.monotonic() + _WAIT_FOR_STORE_SECONDS
        while self._keeper.waiting and time.monotonic() < give_up:
            time.sleep(0.1)
        devices = [
            replace(one, peers=[])
            for one in self._site.devices()
            if one.first_seen < span.stop and one.last_seen >= span.start
        ]
        with turn_to_learn(self._site):
            result = add_history(self._site, replace(history, devices=devices), summary)
        with self._listener.tolerating():
            self._listener.learned(result)
        return self._load()

    def _version_now(self) -> tuple[int | None, int]:
        path = self._site.learned_path
        return path.stat().st_mtime_ns if path.exists() else None, self._keeper.lessons.number
