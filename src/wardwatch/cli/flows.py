"""`wardwatch flows`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from wardwatch.cli.capture_options import Captures
from wardwatch.cli.progress import reading_progress, tell_problems
from wardwatch.text import printable


def flows(
    inputs: Captures,
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help="A name ending in .parquet or .csv.")
    ],
    labels: Annotated[
        Path | None, Option(metavar="FILE", help="A table with the columns address, start, end and label.")
    ] = None,
    sample: Annotated[
        int,
        Option(min=1, max=1 << 30, metavar="N", help="Meter one packet in N, as a sampling switch would."),
    ] = 1,
) -> None:
    """Write the two-way flows of captures or logs to a table."""
    from wardwatch.sources import write_flows

    with reading_progress() as progress:
        summary = write_flows(inputs, output, labels=labels, sample=sample, progress=progress)
    counts = {"rows": summary.rows} if summary.lacking else {"packets": summary.packets}
    counts["flows"] = summary.flows
    counts |= {f"skipped as {reason.replace('_', ' ')}": count for reason, count in summary.skipped.items()}
    counts |= {
        f"{table} closed early to keep memory bounded": count for table, count in summary.evicted.items()
    }
    listed = "; ".join(f"{name}: {count:,}" for name, count in counts.items())
    print(f"Wrote {printable(str(output))} ({listed}).", file=sys.stderr)
    tell_problems(summary)
