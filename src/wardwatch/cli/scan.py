"""`wardwatch scan`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from wardwatch.cli.capture_options import AssetsFile, Captures, OptionalSiteFolder, SettingsFile
from wardwatch.cli.cluster_option import ClusterAddress
from wardwatch.cli.progress import tell_problems, warn
from wardwatch.cli.scanning import open_site, run_scan
from wardwatch.files import check_output

if TYPE_CHECKING:
    from wardwatch.outputs.records import Alert
    from wardwatch.pipeline import Scan
    from wardwatch.site.folder import Site

SEVERITY_REACHED = 1

Format = StrEnum("Format", ["text", "json"])
ScanFormat = StrEnum("ScanFormat", ["text", "json", "eve", "ocsf", "cef", "fhir"])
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
    output_format: Annotated[
        ScanFormat,
        Option("--format", case_sensitive=False, help="The last four are for a SIEM: one line an incident."),
    ] = ScanFormat.text,
    report: Annotated[
        Path | None,
        Option("--report", metavar="FILE.html", help="Also write one self-contained page to pass on."),
    ] = None,
    fail_on: Annotated[
        SeverityName | None,
        Option(case_sensitive=False, help="Exit with 1 if an incident is at least this grave."),
    ] = None,
    cluster: ClusterAddress = None,
) -> None:
    """Find devices and incidents in captures or logs."""
    check_output(report, [*inputs, *filter(None, (settings, assets, model))])
    result = run_scan(inputs, site, settings, assets, model, peers=bool(report), cluster=cluster)
    opened = open_site(site, settings) if site else None
    _print(result, output_format, opened, settings)
    if opened and opened.settings.outputs:
        from wardwatch.outputs.courier import deliver_owed

        warn(deliver_owed(opened))
    if report:
        from wardwatch.report.scan_report import write_report

        write_report(report, result, [path.name for path in inputs], opened)
    tell_problems(result.summary)
    if fail_on and any(
        incident.severity >= list(SeverityName).index(fail_on) for incident in result.incidents
    ):
        raise Exit(SEVERITY_REACHED)


def _print(result: "Scan", form: ScanFormat, site: "Site | None", settings: Path | None) -> None:
    if form == ScanFormat.text:
        from rich.console import Console

        from wardwatch.incidents.terminal import print_report

        print_report(Console(highlight=False), result.summary, result.devices, result.incidents)
    elif form == ScanFormat.json:
        from wardwatch.incidents.json_report import json_report

        print(json_report(result.summary, result.devices, result.incidents))
    else:
        from wardwatch.outputs.formats.registry import FORMATS

        for alert in _alerts(result, site, settings):
            print(FORMATS[form].line(alert).decode())


def _alerts(result: "Scan", site: "Site | None", settings: Path | None) -> list["Alert"]:
    from wardwatch.outputs.records import Alert
    from wardwatch.settings import Settings, load_settings

    if site:
        from wardwatch.outputs.alerts import stored_alerts

        return stored_alerts(site, [incident.id for incident in result.incidents])
    chosen = load_settings(settings) if settings else Settings()
    devices = {device.id: device for device in result.devices}
    origin = {"network": chosen.network, "sensor": chosen.sensor.name}
    return [Alert.of(one, devices, recorded=one.last_seen, **origin) for one in result.incidents]
