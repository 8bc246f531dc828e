"""`wardwatch outputs`: try, inspect and flush what a site sends."""

import json
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option, Typer

from wardwatch.cli.capture_options import SettingsFile, SiteFolder
from wardwatch.cli.progress import warn
from wardwatch.cli.scan import Format, OutputFormat
from wardwatch.cli.scanning import open_site
from wardwatch.errors import InputError

if TYPE_CHECKING:
    from wardwatch.outputs.courier import Courier
    from wardwatch.site.folder import Site

NOT_DELIVERED = 1
_POLL_SECONDS = 0.5

app = Typer(
    no_args_is_help=True, help="Try, inspect and flush what a site sends to files, syslog and webhooks."
)


@app.command()
def test(site: SiteFolder, settings: SettingsFile = None) -> None:
    """Send a sample, marked as a test, to each output. Exit with 1 if one does not take it."""
    from wardwatch.outputs.records import sample_alert

    opened, couriers = _open(site, settings)
    sample = sample_alert(opened.network, opened.settings.sensor.name)
    for courier in couriers:
        problem = courier.send([sample]).problem
        caveat = "; UDP gives no receipt, so look for it there" * (courier.output.address.scheme == "udp")
        print(f"{courier.name}: " + (f"failed: {problem}" if problem else f"sent {sample.id}{caveat}"))
    if any(courier.failures for courier in couriers):
        raise Exit(NOT_DELIVERED)


@app.command()
def status(
    site: SiteFolder, settings: SettingsFile = None, output_format: OutputFormat = Format.text
) -> None:
    """Show what each output has received, and what waits for it."""
    from wardwatch.outputs.courier import couriers_of

    statuses = [courier.status() for courier in couriers_of(open_site(site, settings, create=False))]
    if output_format == Format.json:
        print(json.dumps({"outputs": statuses}, indent=2))
        return
    for one in statuses:
        latest = f", the last at {one['last_delivered']}" if one["last_delivered"] else ""
        problem = f"; {one['problem']}" if one["problem"] else ""
        print(f"{one['name']}: {one['delivered']:,} delivered{latest}; {one['pending']:,} queued{problem}")
    if not statuses:
        print("No outputs.")


@app.command()
def flush(
    site: SiteFolder,
    settings: SettingsFile = None,
    wait: Annotated[
        float, Option(metavar="SECONDS", min=0, help="Keep trying for this long, within the rate limit.")
    ] = 0,
) -> None:
    """Send what is queued now. Exit with 1 if some stays queued."""
    deadline, couriers = time.monotonic() + wait, _open(site, settings)[1]
    for courier in couriers:
        courier.deliver()
    while any(courier.pending or courier.is_held for courier in couriers) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
        for courier in couriers:
            courier.deliver_batch()
    for courier in couriers:
        print(f"{courier.name}: {courier.delivered:,} delivered")
    if left := [warning for courier in couriers for warning in courier.warnings()]:
        warn(left)
        raise Exit(NOT_DELIVERED)


def _open(folder: Path, settings: Path | None) -> tuple["Site", list["Courier"]]:
    from wardwatch.outputs.courier import couriers_of
    from wardwatch.site.folder import SETTINGS

    site = open_site(folder, settings, create=(folder / SETTINGS).is_file())  # outputs may be set up first
    if not site.settings.outputs:
        raise InputError(
            f"{settings or folder / SETTINGS} has no [[outputs]]; docs/outputs.md shows how to add one"
        )
    return site, couriers_of(site)
