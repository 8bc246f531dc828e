"""The HHO-RNN paper's five classifiers on NSL-KDD: with selection, without it, and with random search."""

from functools import partial

from wardwatch.learning.report import Plot
from wardwatch.papers.protocols import Protocol
from wardwatch.papers.sources import NSL_KDD
from wardwatch.papers.tables import CLASSIFICATION, Line, Results, Tables, claimed, curves
from wardwatch.papers.trials import Trial

TITLE = "HHO-RNN: Harris hawks feature selection"
SOURCES = (NSL_KDD,)

SWEEP_ROWS = 30_000
WITH_COUNT = (*CLASSIFICATION, "kept")
# Table 1, with the RNN's accuracy as the abstract gives it.
CLAIMS = {
    "hho-rnn": claimed(CLASSIFICATION, 0.9985, 0.983, 0.987, 0.976),
    "hho-forest": claimed(WITH_COUNT, 0.975, 0.982, 0.987, 0.985, 71),
    "hho-svm": claimed(WITH_COUNT, 0.968, 0.997, 0.972, 0.987, 32),
    "hho-bagging": claimed(WITH_COUNT, 0.975, 0.979, 0.985, 0.982, 46),
    "hho-boosting": claimed(WITH_COUNT, 0.981, 0.961, 0.979, 0.970, 44),
}


def _swept(method: str, **settings: object) -> Trial:
    return Trial(method, settings, sample=SWEEP_ROWS)


def reproduce(tables: Tables) -> Results:
    selection = [
        line
        for method, claims in CLAIMS.items()
        for line in (
            Line(method, _swept(method), claims),
            Line("  no selection", _swept(method, evaluations=0)),
            Line("  random search", _swept(method, search="random")),
        )
    ]
    searches = [
        Line("copying", _swept("hho-bagging")),
        *(Line(name, _swept("hho-bagging", search=name)) for name in ("s-shaped", "v-shaped", "random")),
    ]
    sections = [
        tables.headline(Trial("hho-rnn"), WITH_COUNT, CLAIMS["hho-rnn"]),
        tables.compared("five classifiers", WITH_COUNT, selection),
        tables.compared("hho-bagging by way of searching", WITH_COUNT, searches),
    ]
    fitness = {
        line.name: dict(enumerate(tables.run(line.trial, Protocol.strict)["fitness_curve"], 1))
        for line in searches
    }
    plots: dict[str, Plot] = {
        "Accuracy with selection": tables.accuracy_plot([line for line in selection if line.claims]),
        "hho-bagging's search": partial(curves, lines=fitness, x_name="Evaluations", y_name="Best fitness"),
    }
    return Results(sections, plots)
