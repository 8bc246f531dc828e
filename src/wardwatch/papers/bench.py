"""Runs a recipe's trials, each once: a finished one is on disk, so an interrupted run resumes."""

import hashlib
import json
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from wardwatch.files import replacing
from wardwatch.learning.model_file import ModelFile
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
        record = None
        # A result that is missing or damaged is simply worked out again.
        with suppress(FileNotFoundError, ValueError):
            if not trial.keep_model or path.with_suffix(".model").exists():
                record = json.loads(path.read_bytes())
        if record is None:
            figures = self._train(trial, rows, protocol, path.with_suffix(".model"))
            record = {"data": rows.source.name, "protocol": protocol, **vars(trial), "figures": figures}
            with replacing(path) as partial:
                partial.write_text(json.dumps(record))
        self.records[path.stem] = record
        return record["figures"]

    def _train(self, trial: Trial, rows: Rows, protocol: Protocol, model_path: Path) -> Figures:
        chosen = {**trial.settings, "seed": trial.seed, "features": trial.best_features or "all"}
        details = "".join(f", {name}={value}" for name, value in chosen.items())
        self.progress(f"Training {trial.method} on {rows.source.title}, {protocol} protocol{details}.")
        if not trial.measured:
            return run_trial(trial, rows, protocol, model_path)
        # A spawned process would inherit this one's peak memory; the fork server's children do not.
        with ProcessPoolExecutor(1, get_context("forkserver")) as process:
            return process.submit(run_trial, trial, rows, protocol, model_path).result()

    def model(self, trial: Trial, rows: Rows, protocol: Protocol) -> Any:
        """The fitted estimator of a trial with `keep_model`."""
        self.run(trial, rows, protocol)
        path = self._path(self._shortened(trial), rows, protocol)
        return ModelFile(path.with_suffix(".model")).load("estimator")
