"""Results as titled tables of text, which the terminal and the HTML report both show."""

from collections import defaultdict
from typing import Any, NamedTuple

from wardwatch.learning.dataset import Dataset
from wardwatch.readers.names import listed

FEATURES_SHOWN = 15
TITLES = {
    "accuracy": "Accuracy",
    "precision": "Precision",
    "detection_rate": "Detection rate",
    "specificity": "Specificity",
    "f1": "F1",
    "false_positive_rate": "False-positive rate",
    "roc_auc": "ROC area",
    "pr_auc": "PR area",
}


class Section(NamedTuple):
    title: str
    rows: list[list[str]]  # the first is the header


def share(value: float | None) -> str:
    return "-" if value is None else f"{value:.4f}"


def describe_dataset(dataset: Dataset) -> list[str]:
    kind = f"{dataset.table} table" if dataset.table else "table"
    counts = ", ".join(
        f"{name} {(dataset.codes == code).sum():,}" for code, name in enumerate(dataset.classes)
    )
    lines = [
        f"Read a {kind}: {len(dataset.codes):,} rows, {len(dataset.features)} features.",
        f"Labels: {counts}.",
    ]
    by_reason = defaultdict(list)
    for name, reason in dataset.left_out.items():
        by_reason[reason].append(name)
    lines += [f"Left out {', '.join(names)}: {reason}." for reason, names in by_reason.items()]
    if order := dataset.order:
        grouped = f", in conversations by {', '.join(order.conversation)}" if order.conversation else ""
        lines.append(f"Rows are in time order{f' by {order.time}' if order.time else ''}{grouped}.")
    return lines


def stream_notes(late_rows: int, drift: dict[str, float]) -> list[str]:
    notes = []
    if late_rows:
        notes.append(
            f"{late_rows:,} rows are out of order in time. This model judges a row by the rows before it, "
            "so sort the table by time."
        )
    if drift:
        notes.append(
            f"Drift: rows that passed as normal differ from normal training rows in {listed(list(drift))}. "
            "Label some recent rows and pass them to `wardwatch train --update`."
        )
    return notes


def evaluation_notes(figures: dict[str, Any]) -> list[str]:
    notes = [
        f"{figures['rows']:,} test rows, of which {figures['rows_also_in_training']:,} were also in training."
    ]
    if figures["rows_without_label"]:
        notes.append(f"{figures['rows_without_label']:,} more rows have no label and are not counted.")
    if figures["classes_not_in_training"]:
        notes.append(f"Classes that training lacked: {listed(figures['classes_not_in_training'])}.")
    return notes + stream_notes(figures["rows_out_of_order"], figures["drift"])


def evaluation_sections(figures: dict[str, Any]) -> list[Section]:
    multiclass = figures["multiclass"]
    classes = multiclass["classes"]
    by_class = [
        [
            name,
            f"{own['rows']:,}",
            *(share(own.get(key)) for key in ("flagged", "precision", "detection_rate", "f1")),
        ]
        for name, own in classes.items()
    ]
    confusion = [
        [f"{number} {name}", *(f"{count:,}" for count in counts)]
        for number, (name, counts) in enumerate(zip(classes, multiclass["confusion"], strict=True), 1)
    ]
    return [
        Section(
            "Attack against normal",
            [["Figure", "Value"], *([t, share(figures[k])] for k, t in TITLES.items())],
        ),
        Section(
            f"By class: accuracy {share(multiclass['accuracy'])}, macro-F1 {share(multiclass['macro_f1'])}",
            [["Class", "Rows", "Flagged", "Precision", "Recall", "F1"], *by_class],
        ),
        Section(
            "Confusion matrix: actual class by row, predicted class by column",
            [["Class", *map(str, range(1, len(classes) + 1))], *confusion],
        ),
    ]


def comparison_sections(results: dict[str, dict[str, Any]], split: str) -> list[Section]:
    def cell(result: dict[str, Any], key: str) -> str:
        spread = result["deviation"][key]
        return share(result["mean"][key]) + ("" if spread is None else f" +/- {spread:.4f}")

    titles = {**TITLES, "macro_f1": "Macro-F1"}
    rows = [[title, *(cell(result, key) for result in results.values())] for key, title in titles.items()]
    for key, title, digits in (
        ("train_seconds", "Training, s", 1),
        ("rows_per_second", "Rows scored a second", 0),
    ):
        rows.append([title, *(f"{result['mean'][key]:,.{digits}f}" for result in results.values())])
    runs = next(iter(results.values()))["runs"]
    seen, tested = (sum(run[key] for run in runs) for key in ("rows_also_in_training", "rows"))
    title = f"Split {split}, mean of {len(runs)}; {seen / tested:.1%} of test rows were also in training"
    sections = [Section(title, [["Figure", *results], *rows])]
    if split == "family":
        seeds, families = len({run["seed"] for run in runs}), list(dict.fromkeys(run["fold"] for run in runs))

        def missed(family: str | None) -> list[str]:
            counted = ([run for run in r["runs"] if family in (None, run["fold"])] for r in results.values())
            return [f"{sum(run['false_negatives'] for run in own) / seeds:,.0f}" for own in counted]

        misses = [*([family, *missed(family)] for family in families), ["All", *missed(None)]]
        sections.append(Section("Rows missed of each family left out", [["Family", *results], *misses]))
    return sections


def explanation_notes(facts: dict[str, Any]) -> list[str]:
    classes = ", ".join(f"{name} {rows:,}" for name, rows in facts["classes"].items())
    rate = facts["false_alarm_rate"]
    notes = [
        f"Method {facts['method']}, trained on {len(facts['features'])} features and these rows: {classes}.",
        f"It flags a score above {facts['threshold']:.4g}"
        + (f", set for {rate:.2%} false alarms on held-out normal rows." if rate else "."),
    ]
    if facts["context"]:
        notes.append(
            f"It reads {len(facts['context'])} features of earlier rows, so rows must be in time order."
        )
    if facts["screen"]:
        notes.append("A few cheap trees settle the clear rows, and the members see only the rest.")
    if not facts["importance"]:
        notes.append("This model keeps no rows. To see feature importance, give a table after it.")
    return notes


def explanation_sections(facts: dict[str, Any]) -> list[Section]:
    members = [[member["name"], member["vote"], f"{member['weight']:.2f}"] for member in facts["members"]]
    sections = [Section("Members", [["Member", "Votes on", "Weight"], *members])]
    if features := [[name, share(change)] for name, change in facts["importance"].items()][:FEATURES_SHOWN]:
        title = "Importance: the mean change of the score when a feature is shuffled"
        sections.append(Section(title, [["Feature", "Change"], *features]))
    return sections
