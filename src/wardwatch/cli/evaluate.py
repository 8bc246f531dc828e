"""`wardwatch evaluate`."""

import json

from wardwatch.cli import table_options as options
from wardwatch.cli.sections import print_sections


def evaluate(
    model_path: options.ModelPath,
    tables: options.Tables,
    label: options.Label = None,
    normal: options.Normal = None,
    output_format: options.OutputFormat = options.Format.text,
    report: options.Report = None,
) -> None:
    """Measure a model on labelled tables."""
    from wardwatch.learning import evaluation, summaries

    options.show_notes()
    model, frame = options.read_for_model(model_path, tables, label, report)
    result = evaluation.evaluate(model, frame, model.labels(frame, label, normal))
    notes, sections = (
        summaries.evaluation_notes(result.figures),
        summaries.evaluation_sections(result.figures),
    )
    if report:
        from wardwatch.learning.plots import evaluation_plots
        from wardwatch.learning.report import write_report

        write_report(report, f"Evaluation of {model_path.name}", notes, sections, evaluation_plots(result))
    if output_format == options.Format.json:
        print(json.dumps(result.figures, indent=2))
    else:
        print_sections(notes, sections)
