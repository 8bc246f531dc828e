"""ME-IDS against its three baselines on WUSTL-EHMS-2020: the sweep over feature counts, and their costs."""

from dataclasses import replace
from functools import partial

from wardwatch.learning.plots import bars
from wardwatch.learning.report import Plot
from wardwatch.learning.summaries import Section
from wardwatch.papers.protocols import Protocol, columns
from wardwatch.papers.sources import WUSTL_EHMS
from wardwatch.papers.tables import DETECTION, NAMES, Line, Results, Tables, claimed, curves, protocol_title
from wardwatch.papers.trials import BATCH_ROWS, Trial

TITLE = "ME-IDS: an ensemble weighted by a meta-learner"
SOURCES = (WUSTL_EHMS,)

METHODS = ("me-ids", "stack-ids", "dis-iot", "edl-ids")
COUNTS, QUICK_COUNTS = (5, 10, 15, 20, 25, 30, 35, 40, 45), (20, 45)
# The paper's four headline figures are peaks at different feature counts.
PEAKS = claimed(DETECTION, 0.980, 0.970, 0.996, 0.101)
# The points of figures 2 to 5 that the text states.
CLAIMS = {
    ("me-ids", 20): {"detection_rate": 0.970},
    ("me-ids", 25): {"accuracy": 0.980, "f1": 0.985, "false_positive_rate": 0.101},
    ("me-ids", 30): {"f1": 0.996},
    ("me-ids", 35): {"accuracy": 0.980, "f1": 0.983},
    ("me-ids", 45): {"f1": 0.980},
    ("stack-ids", 20): {"accuracy": 0.953, "detection_rate": 0.934},
    ("stack-ids", 25): {"f1": 0.953, "false_positive_rate": 0.110},
    ("stack-ids", 45): {"accuracy": 0.939},
    ("dis-iot", 20): {"detection_rate": 0.938},
    ("dis-iot", 25): {"f1": 0.965, "false_positive_rate": 0.104},
    ("edl-ids", 20): {"accuracy": 0.953, "detection_rate": 0.920},
    ("edl-ids", 25): {"f1": 0.953, "false_positive_rate": 0.115},
}
# Table 1: CPU in training, CPU in inference, memory, and seconds a batch.
CLAIMED_COSTS = {
    "me-ids": ("41-57%", "20-30%", "45-49% of 16 GB", "0.02-0.05"),
    "stack-ids": ("44-61%", "35-42%", "47-51% of 16 GB", "0.11-0.14"),
    "dis-iot": ("43-55%", "37-48%", "49-55% of 16 GB", "0.17-0.20"),
    "edl-ids": ("50-72%", "45-62%", "49-65% of 16 GB", "0.14-0.23"),
}
COSTS = {
    "CPU in training": "{train_cpu:.0%} for {train_seconds:.1f} s",
    "CPU in inference": "{inference_cpu:.0%}",
    "peak memory": "{peak_megabytes:,.0f} MB",
    "seconds a batch": "{batch_seconds:.4f}",
}


def _swept(tables: Tables, method: str, count: int) -> Trial:
    return Trial(method, best_features=count if count < tables.rows.frame.width else None)


def _sweep_plots(tables: Tables, counts: tuple[int, ...]) -> dict[str, Plot]:
    plots: dict[str, Plot] = {}
    for protocol in Protocol:
        width = len(columns(tables.rows, protocol))
        for figure in DETECTION:
            lines = {
                method: {
                    min(n, width): tables.run(_swept(tables, method, n), protocol)[figure] for n in counts
                }
                for method in METHODS
            }
            caption = f"{protocol_title(tables.rows, protocol)}: {NAMES[figure]}"
            plots[caption] = partial(curves, lines=lines, x_name="Features", y_name=NAMES[figure])
    return plots


def _costs(tables: Tables) -> Section:
    lines = [["", "Paper's claim", "Ours"]]
    for method in METHODS:
        figures = tables.run(Trial(method, measured=True), Protocol.strict)
        for (name, form), claim in zip(COSTS.items(), CLAIMED_COSTS[method], strict=True):
            lines.append([f"{method}, {name}", claim, form.format_map(figures)])
    return Section(
        f"Costs in a new process, strict: 100% is one core, and a batch is {BATCH_ROWS:,} rows", lines
    )


def reproduce(tables: Tables) -> Results:
    headline, counts = Trial("me-ids"), QUICK_COUNTS if tables.bench.quick else COUNTS
    variants = [
        Line("me-ids", headline),
        Line("me-ids without Flgs", replace(headline, without=("Flgs",))),
        Line("me-ids, 3-fold cross-validation", Trial("me-ids", {"folds": 3})),
        Line("me-ids, a fifth of the cost budget", Trial("me-ids", {"budget": 0.2})),
    ]
    sweep = [
        Line(
            f"{method}, {count if count < tables.rows.frame.width else 'all'}",
            _swept(tables, method, count),
            CLAIMS.get((method, count), {}),
        )
        for method in METHODS
        for count in counts
    ]
    sections = [
        tables.headline(headline, DETECTION, PEAKS),
        tables.compared("variants", DETECTION, variants),
        tables.compared("by number of features", DETECTION, sweep),
        _costs(tables),
    ]
    weights = tables.run(headline, Protocol.strict)["member_weights"]
    plots = {"Strict: the members' weights": partial(bars, values=weights, measure="Weight")}
    return Results(sections, {**_sweep_plots(tables, counts), **plots})
