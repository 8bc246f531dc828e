"""`wardwatch predict`."""

import logging
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Option

from wardwatch.cli import table_options as options
from wardwatch.files import check_output, replacing
from wardwatch.text import FORMULA

log = logging.getLogger("wardwatch.learning")


def predict(
    model_path: options.ModelPath,
    tables: options.Tables,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE.csv", help="By default, standard output.")
    ] = None,
    reasons: Annotated[bool, Option("--reasons", help="Name the features behind each flagged row.")] = False,
) -> None:
    """Write `attack`, `score` and `label` for each row of a table."""
    import polars as pl

    from wardwatch.learning.model import load_model
    from wardwatch.learning.summaries import stream_notes
    from wardwatch.readers.tables import read_batches, table_files

    options.show_notes()
    model, files = load_model(model_path), table_files(tables)
    check_output(output, [model_path, *files])
    stream, rows, flagged = model.stream(), 0, 0
    with ExitStack() as opened:
        out = sys.stdout.buffer
        if output and output != Path("-"):
            out = opened.enter_context(opened.enter_context(replacing(output)).open("wb"))
        for number, batch in enumerate(read_batches(files, as_text=model.text_columns, keep_empty=True)):
            answers = stream.predict(batch, reasons=reasons)
            answers = answers.with_columns(
                pl.selectors.string().str.replace(FORMULA, "'$1"), pl.col("score").cast(pl.Float32)
            )
            answers.write_csv(out, include_header=number == 0)
            rows, flagged = rows + answers.height, flagged + int(answers["attack"].sum())
    for note in stream_notes(stream.late_rows, stream.drift()):
        log.warning("%s", note)
    log.info("Flagged %s of %s rows.", f"{flagged:,}", f"{rows:,}")
