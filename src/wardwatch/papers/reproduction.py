"""Runs a paper's recipe and writes its report."""

import json
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from wardwatch.errors import InputError
from wardwatch.files import replacing
from wardwatch.learning.report import write_report
from wardwatch.learning.summaries import Section
from wardwatch.papers import cnn_gru, hho_rnn, me_ids, protocols, sources, xnn
from wardwatch.papers.bench import QUICK_LIMITS, QUICK_ROWS, Bench
from wardwatch.papers.tables import Tables

log = logging.getLogger(__name__)

# A recipe is a module with TITLE, SOURCES and `reproduce`, which takes one `Tables` for each source.
RECIPES: dict[str, Any] = {"me-ids": me_ids, "xnn": xnn, "hho-rnn": hho_rnn, "cnn-gru": cnn_gru}


class Reproduction(NamedTuple):
    notes: list[str]
    sections: list[Section]
    trials: list[dict[str, Any]]
    report: Path

    def as_json(self) -> str:
        tables = [section._asdict() for section in self.sections]
        return json.dumps({"notes": self.notes, "tables": tables, "trials": self.trials}, indent=2)


def reproduce(
    paper: str, data: Path, output: Path, *, quick: bool = False, progress: Callable[[str], object] = log.info
) -> Reproduction:
    """Rebuild a paper's tables and figures in the folder `output`, resuming from the trials that it holds."""
    if paper not in RECIPES:
        raise InputError(f"there is no paper '{paper}'; choose from {', '.join(RECIPES)}")
    recipe = RECIPES[paper]
    data_sets = [sources.load(source, data) for source in recipe.SOURCES]
    bench = Bench(output / "trials", quick, progress)
    bench.folder.mkdir(parents=True, exist_ok=True)
    sections, plots = recipe.reproduce(*(Tables(bench, rows) for rows in data_sets))

    notes = [recipe.TITLE, *(note for rows in data_sets for note in protocols.describe(rows))]
    if quick:
        notes.append(
            f"QUICK RUN: one seed, {QUICK_ROWS:,} training rows, {QUICK_LIMITS['epochs']} epochs and "
            f"{QUICK_LIMITS['evaluations']} evaluations. Its figures are below a full run's."
        )
    name = "quick-" if quick else ""
    result = Reproduction(notes, sections, list(bench.records.values()), output / f"{name}report.html")
    write_report(result.report, notes[0], notes[1:], sections, plots)
    with replacing(output / f"{name}results.json") as partial:
        partial.write_text(result.as_json())
    return result
