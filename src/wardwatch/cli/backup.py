"""`wardwatch backup`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from wardwatch.cli.capture_options import SiteFolder
from wardwatch.cli.scanning import open_site
from wardwatch.text import printable


def backup(
    target: Annotated[Path, Argument(metavar="FOLDER", help="A new folder. It opens as a site.")],
    site: SiteFolder,
    without_store: Annotated[
        bool, Option("--without-store", help="For a store in PostgreSQL, which pg_dump saves.")
    ] = False,
) -> None:
    """Make a consistent copy of a site, even while it runs."""
    from wardwatch.site.backup import back_up

    back_up(open_site(site, create=False), target, without_store)
    print(printable(f"Copied {site} to {target}{', without its store' if without_store else ''}."))
