"""`wardwatch demo`."""

import sys
import tempfile
from pathlib import Path
from typing import Annotated

from typer import Option

from wardwatch.cli.scan import Format, OutputFormat, scan
from wardwatch.files import check_output


def demo(
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE.pcap", help="Keep the simulated capture here.")
    ] = None,
    output_format: OutputFormat = Format.text,
) -> None:
    """Simulate a day on a small ward with a few attacks, and scan it."""
    from wardwatch.simulate import ward
    from wardwatch.simulate.recording import Recording

    check_output(output)
    print(
        "This traffic is simulated: a day on a ward of monitors, pumps, a CT scanner and servers, with polling, "
        "scripted logins, a backup, an image transfer and a few attacks. It goes to a file, never onto a network.\n",
        file=sys.stdout if output_format == Format.text else sys.stderr,
        flush=True,
    )
    recording = Recording()
    ward.ordinary_day(recording)
    ward.add_attacks(recording)
    with tempfile.TemporaryDirectory() as folder:
        scan([recording.write(output or Path(folder) / "ward.pcap")], output_format=output_format)
