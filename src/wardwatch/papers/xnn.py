"""The xNN paper's three arms and three baselines, on UNSW-NB15 and NSL-KDD."""

from functools import partial

from wardwatch.learning.xnn.plots import projection_plots
from wardwatch.papers.protocols import Protocol
from wardwatch.papers.sources import NSL_KDD, UNSW_NB15
from wardwatch.papers.tables import BY_CLASS, CLASSIFICATION, Line, Results, Tables, confusion
from wardwatch.papers.trials import Trial

TITLE = "xNN: an explainable network against middlebox attacks"
SOURCES = (NSL_KDD, UNSW_NB15)

SCORING = {"feature_share": 0.8}
HEADLINE = Trial("xnn", SCORING, keep_model=True)
ARMS = {
    "xnn, K-means scoring": HEADLINE,
    "xnn, one-hot only": Trial("xnn", {"outliers": None, "balance": None}),
    "xnn, no scoring": Trial("xnn"),
}
BASELINES = {name: Trial(name) for name in ("dnn", "cnn", "lstm")}
CLAIMS = {
    NSL_KDD.name: {
        "xnn, K-means scoring": {"accuracy": 0.994},
        "xnn, no scoring": {"accuracy": 0.997},
        "dnn": {"accuracy": 0.98},
        "cnn": {"accuracy": 0.985},
        "lstm": {"accuracy": 0.913},
    },
    UNSW_NB15.name: {"xnn, K-means scoring": {"accuracy": 0.997}},
}


def _on_one_data_set(tables: Tables) -> Results:
    source = tables.rows.source
    claims = CLAIMS[source.name]
    lines = [Line(name, trial, claims.get(name, {})) for name, trial in (ARMS | BASELINES).items()]
    # The paper's figure for UNSW-NB15 is for telling its nine attacks apart.
    by_class = {"class_accuracy": lines[0].claims["accuracy"]} if source is UNSW_NB15 else {}
    sections = [
        tables.headline(HEADLINE, CLASSIFICATION, lines[0].claims),
        tables.compared("arms and baselines", CLASSIFICATION, lines),
        tables.compared(
            "every class", BY_CLASS, [Line("xnn", Trial("xnn", SCORING, multiclass=True), by_class)]
        ),
    ]
    plots = {"accuracy": tables.accuracy_plot(lines)}
    for name, trial in ARMS.items():
        plots[f"strict: {name}"] = partial(confusion, figures=tables.run(trial, Protocol.strict))
    model = tables.bench.model(HEADLINE, tables.rows, Protocol.strict)
    plots |= projection_plots(model, count=2, class_names=["normal", "attack"])
    return Results(sections, {f"{source.title}, {caption}": plot for caption, plot in plots.items()})


def reproduce(nsl_kdd: Tables, unsw_nb15: Tables) -> Results:
    first, second = _on_one_data_set(nsl_kdd), _on_one_data_set(unsw_nb15)
    return Results(first.sections + second.sections, first.plots | second.plots)
