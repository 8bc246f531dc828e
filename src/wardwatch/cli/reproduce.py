"""`wardwatch reproduce`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from wardwatch.cli import table_options as options
from wardwatch.cli.cluster_option import ClusterAddress, on_cluster
from wardwatch.cli.sections import print_sections
from wardwatch.text import printable


def _note(text: str) -> None:
    print(printable(text), file=sys.stderr)


def reproduce(
    paper: Annotated[str, Argument(metavar="PAPER", help="me-ids, xnn, hho-rnn or cnn-gru.")],
    data: Annotated[Path, Option(metavar="DIR", help="A folder with the public data sets, at any depth.")],
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="DIR",
            help="For the report, and to resume from. By default reproduced/PAPER.",
        ),
    ] = None,
    quick: Annotated[bool, Option("--quick", help="One seed, few rows and few epochs.")] = False,
    output_format: options.OutputFormat = options.Format.text,
    cluster: ClusterAddress = None,
) -> None:
    """Rebuild a paper's tables and figures, beside its claims and a strict protocol."""
    from wardwatch.papers import reproduction

    options.show_notes()
    paper = paper.lower()
    with on_cluster(cluster):
        result = reproduction.reproduce(
            paper, data, output or Path("reproduced", paper), quick=quick, progress=_note
        )
    if output_format == options.Format.json:
        print(result.as_json())
    else:
        print_sections(result.notes, result.sections)
    _note(f"The figures are in {result.report}.")
