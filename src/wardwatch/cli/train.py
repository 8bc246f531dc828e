"""`wardwatch train`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from wardwatch.cli import table_options as options
from wardwatch.cli.sections import print_sections


def train(
    tables: options.Tables,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    method: Annotated[str, Option(metavar="NAME", help="Such as lightgbm, me-ids or cnn-gru.")] = "lightgbm",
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
    seed: options.Seed = 0,
    settings: options.Settings = None,
) -> None:
    """Train a detector on labelled tables."""
    from wardwatch.learning import training
    from wardwatch.learning.dataset import Choices
    from wardwatch.learning.summaries import describe_dataset

    options.show_notes()
    recipe = training.Recipe(method, seed, options.parse_settings(settings), false_alarm_rate)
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
    training.train(dataset, recipe).save(output)
    print_sections([f"Wrote {output}."])
