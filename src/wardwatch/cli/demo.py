"""`wardwatch demo`."""

import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from wardwatch.cli.learn import describe
from wardwatch.cli.progress import reading_progress
from wardwatch.cli.scan import Format, OutputFormat, ScanFormat, scan
from wardwatch.cli.serve import wait_until_stopped
from wardwatch.errors import InputError
from wardwatch.extras import require_extra

if TYPE_CHECKING:
    from wardwatch.site.folder import Site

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
    serve: Annotated[bool, Option("--serve", help="Then open the ward in the web console.")] = False,
    port: Annotated[
        int, Option(min=0, max=65_535, metavar="NUMBER", help="For --serve; 0 is any free port.")
    ] = 0,
) -> None:
    """Simulate a small ward, learn a quiet day of it, and scan the next."""
    from wardwatch.simulate import ward
    from wardwatch.simulate.recording import MIDNIGHT, Recording
    from wardwatch.site.folder import Site
    from wardwatch.site.learning import learn

    if serve:
        require_extra("console")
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
        scan([attacked.write(folder / "day-2.pcap")], site.folder, output_format=ScanFormat(output_format))
        if serve:
            _serve(site, port)


def _serve(site: "Site", port: int) -> None:
    from wardwatch.console.exposure import login_link
    from wardwatch.console.server import running
    from wardwatch.site.accounts import LINK_MINUTES, Accounts

    accounts = Accounts(site)
    accounts.add("demo", "analyst", None)
    sys.stdout.flush()
    with running(site, port=port) as url:
        link = login_link(url, accounts.new_link("demo"))
        wait_until_stopped(
            f"\nThis link logs in once, within {LINK_MINUTES} minutes. Ctrl-C ends the demo.\n{link}"
        )
