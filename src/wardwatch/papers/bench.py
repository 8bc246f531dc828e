"""Runs a recipe's trials, each once: a finished one is on disk, so an interrupted run resumes."""

import hashlib
import json
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from wardwatch.files import replacing
from wardwatch.learning.model_file import ModelFile
from wardwatch.learning.parallel import CLUSTER_MAP
from wardwatch.papers.protocols import Protocol
from wardwatch.papers.sources import Rows
from wardwatch.papers.trials import Figures, Trial, run_trial

QUICK_ROWS = 4000
# The most that a quick run allows each of these settings, wherever it is nested.
QUICK_LIMITS = {"epochs": 6, "evaluations": 24}


@dataclass
class Bench:
    folder: Path
    quick: bool
    progress: Callable[[str], object]
    records: dict[str, dict[str, Any]] = field(default_factory=dict)

    @property
    def seeds(self) -> tuple[int, ...]:
        return (0,) if self.quick else (0, 1, 2)

    def _shortened(self, trial: Trial) -> Trial:
        if not self.quick:
            return trial
        limited = {
            name: min(value, QUICK_LIMITS[last])
            for name, value in trial.estimator().get_params().items()
            if (last := name.split("__")[-1]) in QUICK_LIMITS
        }
        return replace(trial, settings={**trial.settings, **limited}, sample=QUICK_ROWS)

    def _path(self, trial: Trial, rows: Rows, protocol: Protocol) -> Path:
        """Named for everything that the result depends on, so that a stale one is never shown."""
        described = (version("wardwatch"), rows.digest, protocol, trial, trial.estimator().get_params())
        return (
            self.folder / f"{trial.method}-{hashlib.sha256(repr(described).encode()).hexdigest()[:16]}.json"
        )

    def run(self, trial: Trial, rows: Rows, protocol: Protocol) -> Figures:
        trial = self._shortened(trial)
        path = self._path(trial, rows, protocol)
        record = _finished(trial, path)
        if record is None:
            self._announce(trial, rows, protocol)
            record = self._keep(
                trial, rows, protocol, _train(trial, rows, protocol, path.with_suffix(".model"))
            )
        self.records[path.stem] = record
        return record["figures"]

    def run_ahead(self, trials: Iterable[Trial], rows: Rows) -> None:
        """On a cluster, run these under each protocol side by side, so that `run` finds them finished."""
        if (on_cluster := CLUSTER_MAP.get()) is None:
            return
        shortened = [self._shortened(trial) for trial in trials if not (trial.measured or trial.keep_model)]
        by_path = {self._path(trial, rows, one): (trial, one) for trial in shortened for one in Protocol}
        jobs = [job for path, job in by_path.items() if _finished(job[0], path) is None]
        for trial, protocol in jobs:
            self._announce(trial, rows, protocol)
        results = on_cluster(lambda job: run_trial(job[0], rows, job[1]), jobs)
        for (trial, protocol), figures in zip(jobs, results, strict=True):
            self._keep(trial, rows, protocol, figures)

    def _announce(self, trial: Trial, rows: Rows, protocol: Protocol) -> None:
        chosen = {**trial.settings, "seed": trial.seed, "features": trial.best_features or "all"}
        details = "".join(f", {name}={value}" for name, value in chosen.items())
        self.progress(f"Training {trial.method} on {rows.source.title}, {protocol} protocol{details}.")

    def _keep(self, trial: Trial, rows: Rows, protocol: Protocol, figures: Figures) -> dict[str, Any]:
        record = {"data": rows.source.name, "protocol": protocol, **vars(trial), "figures": figures}
        with replacing(self._path(trial, rows, protocol)) as partial:
            partial.write_text(json.dumps(record))
        return record

    def model(self, trial: Trial, rows: Rows, protocol: Protocol) -> Any:
        """The fitted estimator of a trial with `keep_model`."""
        self.run(trial, rows, protocol)
        path = self._path(self._shortened(trial), rows, protocol)
        return ModelFile(path.with_suffix(".model")).load("estimator")


def _finished(trial: Trial, path: Path) -> dict[str, Any] | None:
    """A result that is missing or damaged is simply worked out again."""
    with suppress(FileNotFoundError, ValueError):
        if not trial.keep_model or path.with_suffix(".model").exists():
            return json.loads(path.read_bytes())
    return None


def _train(trial: Trial, rows: Rows, protocol: Protocol, model_path: Path) -> Figures:
    if not trial.measured:
        return run_trial(trial, rows, protocol, model_path)
    # A spawned process would inherit this one's peak memory; the fork server's children do not.
    with ProcessPoolExecutor(1, get_context("forkserver")) as process:
        return process.submit(run_trial, trial, rows, protocol, model_path).result()
