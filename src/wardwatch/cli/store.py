"""`wardwatch store`: move a site into PostgreSQL."""

from typer import Typer

from wardwatch.cli.capture_options import SiteFolder
from wardwatch.cli.scanning import open_site

app = Typer(no_args_is_help=True, help="Move a site's store into a shared PostgreSQL database.")


@app.command()
def move(site: SiteFolder) -> None:
    """Move store.db into the database that site.toml names. Stop the site's sensor and console first."""
    from wardwatch.detectors.phrases import counted
    from wardwatch.site.moving import move_store

    opened = open_site(site, create=False)
    counts, old_file = move_store(opened)
    moved = ", ".join(counted(counts[f"{noun}s"], noun) for noun in ("device", "incident", "decision"))
    print(f"Moved {moved} into the {opened.store}." if counts else f"It was already in the {opened.store}.")
    print(f"The old store is now {old_file}; delete it when you are satisfied.")
