"""Sets a paper's claims beside our figures under both protocols."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from sklearn.metrics import ConfusionMatrixDisplay

from wardwatch.learning.report import Plot
from wardwatch.learning.summaries import Section, share
from wardwatch.papers.bench import Bench
from wardwatch.papers.protocols import Protocol, leaks
from wardwatch.papers.sources import Rows
from wardwatch.papers.trials import MAJORITY, Figures, Trial

NAMES = {
    "accuracy": "accuracy",
    "precision": "precision",
    "detection_rate": "detection",
    "f1": "F1",
    "false_positive_rate": "false positives",
    "class_accuracy": "accuracy",
    "macro_f1": "macro-F1",
    "kept": "columns kept",
}
DETECTION = ("accuracy", "detection_rate", "f1", "false_positive_rate")
CLASSIFICATION = ("accuracy", "precision", "detection_rate", "f1")
BY_CLASS = ("class_accuracy", "macro_f1")

Claims = Mapping[str, float]


class Results(NamedTuple):
    sections: list[Section]
    plots: dict[str, Plot]


class Line(NamedTuple):
    name: str
    trial: Trial
    claims: Claims = MappingProxyType({})


def claimed(figures: Sequence[str], *values: float) -> Claims:
    return dict(zip(figures, values, strict=True))


def references(like: Trial) -> list[Line]:
    """LightGBM and a majority guess, on the same rows as `like`."""
    plain = Trial("lightgbm", sample=like.sample, multiclass=like.multiclass)
    return [Line("lightgbm", plain), Line(MAJORITY, replace(plain, method=MAJORITY))]


def protocol_title(rows: Rows, protocol: Protocol) -> str:
    if protocol is Protocol.strict:
        return "Strict"
    return "Paper's protocol" + (" (LEAKS)" if leaks(rows) else "")


def _number(name: str, value: float | None, claim: bool) -> str:
    if value is not None and name == "kept":
        return f"{value:.0f}"
    return f"{value:g}" if value is not None and claim else share(value)


def _cell(values: Figures | Claims, figures: Sequence[str], claim: bool = False) -> str:
    return " / ".join(_number(name, values.get(name), claim) for name in figures) if values else "-"


@dataclass
class Tables:
    """Builds the tables and plots of one data set."""

    bench: Bench
    rows: Rows

    def run(self, trial: Trial, protocol: Protocol) -> Figures:
        return self.bench.run(trial, self.rows, protocol)

    def _section(self, title: str, figures: Sequence[str], lines: Iterable[list[str]]) -> Section:
        header = ["", "Paper's claim", *(protocol_title(self.rows, protocol) for protocol in Protocol)]
        legend = " / ".join(NAMES[name] for name in figures)
        return Section(f"{self.rows.source.title}, {title}: {legend}", [header, *lines])

    def _line(self, line: Line, figures: Sequence[str]) -> list[str]:
        ours = (self.run(line.trial, protocol) for protocol in Protocol)
        return [line.name, _cell(line.claims, figures, claim=True), *(_cell(run, figures) for run in ours)]

    def compared(self, title: str, figures: Sequence[str], lines: Sequence[Line]) -> Section:
        """One seed of each line, then the references."""
        sample = lines[0].trial.sample
        if sample and sample < self.rows.training_rows and not self.bench.quick:
            title += f" (trained on {sample:,} rows)"
        every = [*lines, *references(lines[0].trial)]
        self.bench.run_ahead([line.trial for line in every], self.rows)
        return self._section(title, figures, [self._line(line, figures) for line in every])

    def headline(self, trial: Trial, figures: Sequence[str], claims: Claims) -> Section:
        """The paper's own method on every seed, their mean, then the references."""
        seeded = [Line(f"  seed {seed}", replace(trial, seed=seed)) for seed in self.bench.seeds]
        self.bench.run_ahead([line.trial for line in (*seeded, *references(trial))], self.rows)
        means = []
        for protocol in Protocol:
            runs = [self.run(line.trial, protocol) for line in seeded]
            defined = [name for name in figures if all(run[name] is not None for run in runs)]
            means.append(_cell({name: np.mean([run[name] for run in runs]) for name in defined}, figures))
        mean = [f"{trial.method}, mean of {len(seeded)}", _cell(claims, figures, claim=True), *means]
        others = [*(seeded if len(seeded) > 1 else []), *references(trial)]
        return self._section("headline", figures, [mean, *(self._line(line, figures) for line in others)])

    def accuracy_plot(self, lines: Sequence[Line]) -> Plot:
        series = {"Paper's claim": [line.claims.get("accuracy", np.nan) for line in lines]}
        for protocol in Protocol:
            series[protocol_title(self.rows, protocol)] = [
                self.run(x.trial, protocol)["accuracy"] for x in lines
            ]
        return partial(_dots, names=[line.name for line in lines], series=series)


def _dots(axes: Axes, names: Sequence[str], series: Mapping[str, Sequence[float]]) -> None:
    for (label, values), marker in zip(series.items(), "xos", strict=True):
        axes.plot(values, names, marker, label=label, fillstyle="none")
    axes.set(xlabel="Accuracy")
    axes.invert_yaxis()
    axes.grid(axis="y", alpha=0.3)
    axes.figure.legend(loc="outside upper center", ncols=3, fontsize="small", frameon=False)


def confusion(axes: Axes, figures: Figures) -> None:
    counts, names = np.array(figures["multiclass"]["confusion"]), list(figures["multiclass"]["classes"])
    ConfusionMatrixDisplay(counts, display_labels=names).plot(
        ax=axes, cmap="Blues", colorbar=False, values_format=","
    )


def curves(axes: Axes, lines: Mapping[str, Mapping[int, float]], x_name: str, y_name: str) -> None:
    # Dashes keep lines apart where methods tie.
    for (label, points), dashes in zip(lines.items(), cycle(("-", "--", "-.", ":"))):
        axes.plot(list(points), list(points.values()), dashes, label=label)
    axes.set(xlabel=x_name, ylabel=y_name)
    axes.legend()
