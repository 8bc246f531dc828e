"""`wardwatch scan`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from wardwatch.cli.capture_options import AssetsFile, Captures, OptionalSiteFolder, SettingsFile
from wardwatch.cli.cluster_option import ClusterAddress
from wardwatch.cli.progress import tell_problems
from wardwatch.cli.scanning import run_scan

SEVERITY_REACHED = 1

Format = StrEnum("Format", ["text", "json"])
SeverityName = StrEnum("SeverityName", ["info", "low", "medium", "high", "critical"])
OutputFormat = Annotated[Format, Option("--format", case_sensitive=False)]


def scan(
    inputs: Captures,
    site: OptionalSiteFolder = None,
    settings: SettingsFile = None,
    assets: AssetsFile = None,
    model: Annotated[
        Path | None,
        Option("--model", metavar="MODEL", help="Also score every flow with a model from `train`."),
    ] = None,
    output_format: OutputFormat = Format.text,
    fail_on: Annotated[
        SeverityName | None,
        Option(case_sensitive=False, help="Exit with 1 if an incident is at least this grave."),
    ] = None,
    cluster: ClusterAddress = None,
) -> None:
    """Find devices and incidents in captures."""
    result = run_scan(inputs, site, settings, assets, model, cluster=cluster)
    if output_format == Format.json:
        from wardwatch.incidents.json_report import json_report

        print(json_report(result.summary, result.devices, result.incidents))
    else:
        from rich.console import Console

        from wardwatch.incidents.terminal import print_report

        print_report(Console(highlight=False), result.summary, result.devices, result.incidents)
    tell_problems(result.summary)
    if fail_on and any(
        incident.severity >= list(SeverityName).index(fail_on) for incident in result.incidents
    ):
        raise Exit(SEVERITY_REACHED)
