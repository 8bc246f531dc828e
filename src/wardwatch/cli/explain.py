"""`wardwatch explain`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from wardwatch.cli import table_options as options
from wardwatch.cli.sections import print_sections
from wardwatch.files import check_output


def explain(
    model_path: options.ModelPath,
    tables: Annotated[
        list[Path] | None,
        Argument(
            metavar="[TABLE...]", help="Rows to measure on; by default, those that the model remembers."
        ),
    ] = None,
    output_format: options.OutputFormat = options.Format.text,
    report: Annotated[
        Path | None, Option("--report", "--output", "-o", metavar="FILE.html", help="Also write the plots.")
    ] = None,
) -> None:
    """Show a model's members, weights, feature importance and partial dependence."""
    from wardwatch.learning import explanation, summaries
    from wardwatch.learning.model import load_model

    options.show_notes()
    check_output(report, [model_path])
    model, frame = (
        options.read_for_model(model_path, tables, None, report) if tables else (load_model(model_path), None)
    )
    facts = explanation.explain(model, frame)
    notes, sections = summaries.explanation_notes(facts), summaries.explanation_sections(facts)
    if report:
        from wardwatch.learning.plots import explanation_plots
        from wardwatch.learning.report import write_report

        plots = explanation_plots(facts)
        if model.card.method == "xnn":
            from wardwatch.learning.xnn.plots import projection_plots

            plots |= projection_plots(model.estimator, class_names=model.card.classes)
        write_report(report, f"Explanation of {model_path.name}", notes, sections, plots)
    if output_format == options.Format.json:
        print(json.dumps(facts, indent=2))
    else:
        print_sections(notes + ([] if report else ["For plots, add --report FILE.html."]), sections)
