"""`wardwatch compare`."""

import json
from typing import Annotated

from typer import Option

from wardwatch.cli import table_options as options
from wardwatch.cli.cluster_option import ClusterAddress, on_cluster
from wardwatch.cli.sections import print_sections
from wardwatch.errors import InputError


def compare(
    tables: options.Tables,
    methods: Annotated[list[str] | None, Option(metavar="A,B", help="By default: default,lightgbm.")] = None,
    split: Annotated[str, Option(metavar="KIND", help="random, time, group:COLUMN or family.")] = "random",
    folds: Annotated[int, Option(min=1, max=100, help="With 1, a fifth of the rows are tested.")] = 1,
    seeds: Annotated[int, Option(min=1, max=100, help="How many seeds to run, from --seed up.")] = 1,
    label: options.Label = None,
    normal: options.Normal = None,
    keep: options.Keep = None,
    drop: options.Drop = None,
    time: options.Time = None,
    group: options.Group = None,
    binary: options.Binary = False,
    false_alarm_rate: options.FalseAlarmRate = None,
    seed: options.Seed = 0,
    settings: options.Settings = None,
    output_format: options.OutputFormat = options.Format.text,
    report: options.Report = None,
    cluster: ClusterAddress = None,
) -> None:
    """Train and test several methods on the same splits of a table."""
    from wardwatch.learning import comparison, summaries
    from wardwatch.learning.dataset import Choices
    from wardwatch.learning.methods import make_estimator
    from wardwatch.learning.training import Recipe

    options.show_notes()
    given, recipes = options.parse_settings(settings), []
    for method in dict.fromkeys(options.names(methods) or ["default", "lightgbm"]):
        own = {name: value for name, value in given.items() if name in make_estimator(method).get_params()}
        recipes.append(Recipe(method, seed, own, false_alarm_rate))
        recipes[-1].estimator()
    if unused := [name for name in given if not any(name in recipe.settings for recipe in recipes)]:
        raise InputError(f"none of the methods has a setting '{unused[0]}'")
    choices = Choices(
        label, normal, options.names(keep), options.names(drop), time, options.names(group), binary
    )
    dataset = comparison.without_split_column(options.read_dataset(tables, choices, report), split)
    with on_cluster(cluster):
        results = comparison.compare(dataset, recipes, split, folds, range(seed, seed + seeds))
    notes, sections = summaries.describe_dataset(dataset), summaries.comparison_sections(results, split)
    if report:
        from wardwatch.learning.plots import comparison_plots
        from wardwatch.learning.report import write_report

        write_report(report, "Comparison of methods", notes, sections, comparison_plots(results))
    if output_format == options.Format.json:
        print(json.dumps({"split": split, "left_out": dataset.left_out, "methods": results}, indent=2))
    else:
        print_sections(notes, sections)
