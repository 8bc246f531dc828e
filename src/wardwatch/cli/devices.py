"""`wardwatch devices`."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from wardwatch.cli.capture_options import AssetsFile, OptionalSiteFolder, SettingsFile
from wardwatch.cli.cluster_option import ClusterAddress
from wardwatch.cli.progress import tell_problems
from wardwatch.cli.scanning import open_site, run_scan
from wardwatch.errors import InputError
from wardwatch.files import check_output, replacing

Format = StrEnum("Format", ["text", "json", "csv"])


def devices(
    inputs: Annotated[
        list[Path] | None, Argument(metavar="[INPUT]...", help="Captures, as for `scan`.")
    ] = None,
    site: OptionalSiteFolder = None,
    settings: SettingsFile = None,
    assets: AssetsFile = None,
    output_format: Annotated[Format | None, Option("--format", case_sensitive=False)] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="A .csv or .json file.")
    ] = None,
    cluster: ClusterAddress = None,
) -> None:
    """List the devices in captures, or all that a site has seen."""
    from rich.console import Console

    from wardwatch.devices.listing import device_fields, devices_csv, devices_table

    if not inputs and not site:
        raise InputError("give captures to read, or --site")
    check_output(output, [path for path in (*(inputs or ()), assets, settings) if path])
    if output and output_format in (None, Format.text):
        output_format = Format.json if output.suffix.lower() == ".json" else Format.csv
    result = run_scan(inputs, site, settings, assets, peers=True, cluster=cluster) if inputs else None
    found = result.devices if result else []
    if site:
        found = open_site(site, settings, None if result else assets, create=bool(assets)).devices()
    if output_format in (None, Format.text):
        Console(highlight=False).print(devices_table(found) if found else "No devices.")
    else:
        as_json = output_format == Format.json
        text = (
            json.dumps({"devices": list(map(device_fields, found))}, indent=2) + "\n"
            if as_json
            else devices_csv(found)
        )
        if output:
            with replacing(output) as partial:
                partial.write_text(text, encoding="utf-8")
        else:
            print(text, end="")
    if result:
        tell_problems(result.summary)
