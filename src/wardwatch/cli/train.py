"""`wardwatch train`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from wardwatch.cli import table_options as options
from wardwatch.cli.cluster_option import ClusterAddress, on_cluster
from wardwatch.cli.sections import print_sections
from wardwatch.errors import InputError


def _update(
    model_path: Path,
    tables: list[Path],
    output: Path,
    label: str | None,
    normal: str | None,
    all_normal: bool,
) -> None:
    import polars as pl

    from wardwatch.learning.updating import update

    model, frame = options.read_for_model(model_path, tables, label, output)
    normal_rows = pl.repeat(model.card.classes[0], frame.height, eager=True)
    updated, result = update(model, frame, normal_rows if all_normal else model.labels(frame, label, normal))
    updated.save(output)
    figures = (
        f"On {result.held_out_rows:,} held-out rows the old model made {result.mistakes_before:,} mistakes and "
        f"the updated one {result.mistakes_after:,}, losing {result.old_attacks_lost:,} old attack rows."
    )
    verdict = "Adopted the update" if result.adopted else "Refused the update, and kept the old model"
    print_sections([figures, f"{verdict}. Wrote {output}."])


def train(
    tables: options.Tables,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    method: Annotated[str, Option(metavar="NAME", help="Such as lightgbm, me-ids or cnn-gru.")] = "default",
    label: options.Label = None,
    normal: options.Normal = None,
    keep: options.Keep = None,
    drop: options.Drop = None,
    time: options.Time = None,
    group: options.Group = None,
    binary: options.Binary = False,
    all_normal: Annotated[
        bool, Option("--all-normal", help="The table has no labels and no attacks.")
    ] = False,
    false_alarm_rate: options.FalseAlarmRate = None,
    time_budget: Annotated[float | None, Option(metavar="SECONDS", help="Stop training by then.")] = None,
    update: Annotated[
        Path | None, Option(metavar="MODEL", help="Teach this model the tables, in place of training anew.")
    ] = None,
    seed: options.Seed = 0,
    settings: options.Settings = None,
    cluster: ClusterAddress = None,
) -> None:
    """Train a detector on labelled tables."""
    from wardwatch.learning import training
    from wardwatch.learning.dataset import Choices
    from wardwatch.learning.summaries import describe_dataset

    options.show_notes()
    if update:
        chosen = keep, drop, time, group, binary, false_alarm_rate, time_budget, settings, cluster
        if any(chosen) or method != "default":
            raise InputError(
                "--update keeps the model's own choices; it takes only --label, --normal and --all-normal"
            )
        _update(update, tables, output, label, normal, all_normal)
        return
    recipe = training.Recipe(method, seed, options.parse_settings(settings), false_alarm_rate, time_budget)
    recipe.estimator()  # a wrong name or setting is refused before the table is read
    choices = Choices(
        label,
        normal,
        options.names(keep),
        options.names(drop),
        time,
        options.names(group),
        binary,
        all_normal,
    )
    dataset = options.read_dataset(tables, choices, output)
    print_sections(describe_dataset(dataset))
    with on_cluster(cluster):
        training.train(dataset, recipe).save(output)
    print_sections([f"Wrote {output}."])
