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
    from wardwatch.learning.model import load_model
    from wardwatch.readers.tables import read_table, table_files

    options.show_notes()
    model, files = load_model(model_path), table_files(tables)
    options.check_output(report, [model_path, *files])
    frame = read_table(
        files, as_text=[*model.text_columns, *([label] if label else model.card.labelling.columns)]
    )
    result = evaluation.evaluate(model, frame, model.card.labelling.read(frame, label, normal))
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
