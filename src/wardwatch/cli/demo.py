"""`wardwatch demo`."""

import sys
import tempfile
from pathlib import Path
from typing import Annotated

from typer import Option

from wardwatch.cli.learn import describe
from wardwatch.cli.progress import reading_progress
from wardwatch.cli.scan import Format, OutputFormat, scan
from wardwatch.errors import InputError

_INTRODUCTION = (
    "This traffic is simulated: two days on a ward of monitors, pumps, a CT scanner and servers, with polling, "
    "scripted logins, a backup and an image transfer. It goes to files, never onto a network. Wardwatch learns "
    "the quiet first day, and scans the second, which has attacks in it.\n"
)


def demo(
    keep: Annotated[
        Path | None, Option(metavar="DIR", help="Keep the two captures and the site in this new folder.")
    ] = None,
    output_format: OutputFormat = Format.text,
) -> None:
    """Simulate a small ward, learn a quiet day of it, and scan the next."""
    from wardwatch.simulate import ward
    from wardwatch.simulate.recording import MIDNIGHT, Recording
    from wardwatch.site.folder import Site
    from wardwatch.site.learning import learn

    if keep and keep.exists() and (keep.is_file() or any(keep.iterdir())):
        raise InputError(f"{keep} is in use; give --keep a new or empty folder")
    out = sys.stdout if output_format == Format.text else sys.stderr
    print(_INTRODUCTION, file=out, flush=True)
    quiet, attacked = Recording(seed=1, start=MIDNIGHT - ward.DAY), Recording()
    for day in (quiet, attacked):
        ward.ordinary_day(day)
    ward.add_attacks(attacked)
    with tempfile.TemporaryDirectory() as scratch:
        folder = keep or Path(scratch)
        site = Site(folder / "site")
        with reading_progress() as progress:
            learned = learn(site, quiet.write(folder / "day-1.pcap"), progress=progress)
        print(*describe(learned), "", sep="\n", file=out, flush=True)
        scan([attacked.write(folder / "day-2.pcap")], site.folder, output_format=output_format)
