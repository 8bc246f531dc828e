"""`wardwatch watch`."""

import signal
from contextlib import ExitStack
from dataclasses import replace
from threading import Event
from typing import Annotated

from typer import Argument, Option

from wardwatch.cli.capture_options import AssetsFile, SettingsFile, SiteFolder
from wardwatch.cli.progress import reading_progress, tell_problems, warn
from wardwatch.cli.scan import Format, OutputFormat
from wardwatch.cli.scanning import open_site


def watch(
    source: Annotated[
        str,
        Argument(
            metavar="INTERFACE|DIR|-",
            help="A network interface, a folder of growing or rotating captures or logs, or - for standard input.",
        ),
    ],
    site: SiteFolder,
    learn_days: Annotated[
        float | None,
        Option(
            min=0, max=90, metavar="DAYS", help="If the site has no baseline, learn one over so many days."
        ),
    ] = None,
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="This sensor's name; by default the machine's.")
    ] = None,
    metrics_port: Annotated[
        int | None, Option(min=0, max=65535, metavar="PORT", help="For Prometheus, on loopback; 0 is off.")
    ] = None,
    settings: SettingsFile = None,
    assets: AssetsFile = None,
    output_format: OutputFormat = Format.text,
) -> None:
    """Watch traffic as it comes, until stopped."""
    stop = Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())

    from wardwatch.cli.watch_printer import Printer
    from wardwatch.live.metrics import serving_metrics
    from wardwatch.live.origins import origin_of
    from wardwatch.live.sensor import Sensor
    from wardwatch.site.folder import Site

    origin_of(source)  # a mistyped name makes no site
    opened = open_site(site, settings, assets)
    if name is not None:
        opened = Site(site, opened.settings.for_sensor(name))
    printer = Printer(as_json=output_format == Format.json)
    sensor = Sensor(opened, source, learn_days=learn_days, listener=printer, stop=stop)
    port = opened.settings.sensor.metrics_port if metrics_port is None else metrics_port
    with reading_progress(), ExitStack() as metrics:
        try:
            if port:
                metrics.enter_context(serving_metrics(sensor, port))
        except OSError as error:
            warn([f"no metrics on port {port}: {error.strerror}; choose another with --metrics-port"])
        summary = sensor.run()
    printer.stopped(sensor.health)
    if summary and source == "-":
        tell_problems(replace(summary, warnings=[]))
