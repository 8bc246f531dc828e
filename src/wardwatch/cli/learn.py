"""`wardwatch learn`."""

import json
from typing import TYPE_CHECKING, Annotated

from typer import Option

from wardwatch.cli.capture_options import AssetsFile, Captures, SettingsFile, SiteFolder
from wardwatch.cli.cluster_option import ClusterAddress
from wardwatch.cli.progress import tell_problems
from wardwatch.cli.scan import Format, OutputFormat
from wardwatch.cli.scanning import open_site, reading
from wardwatch.text import printable, with_times

if TYPE_CHECKING:
    from wardwatch.site.learning import Learning

_LISTED = 30


def learn(
    inputs: Captures,
    site: SiteFolder,
    settings: SettingsFile = None,
    assets: AssetsFile = None,
    method: Annotated[
        str | None, Option(metavar="NAME", help="For the site's model: any method of `train`, or none.")
    ] = None,
    afresh: Annotated[
        bool, Option("--afresh", help="Forget what was learned before. Verdicts stay.")
    ] = False,
    output_format: OutputFormat = Format.text,
    cluster: ClusterAddress = None,
) -> None:
    """Learn what is usual for each device, from ordinary traffic."""
    from wardwatch.incidents.json_report import incident_fields
    from wardwatch.site import learning

    with reading(inputs, cluster) as source:
        opened = open_site(site, settings, assets)
        result = learning.learn(opened, source, method=method, afresh=afresh)
    if output_format == Format.json:
        spelled = {
            "summary": with_times(vars(result.summary)),
            **{name: list(map(incident_fields, getattr(result, name))) for name in ("left_out", "accepted")},
        }
        print(json.dumps(vars(result) | spelled, indent=2))
    else:
        print("\n".join(map(printable, describe(result))))
    tell_problems(result.summary)


def describe(result: "Learning") -> list[str]:
    from wardwatch.detectors.phrases import counted

    summary = result.summary
    amount = counted(summary.rows, "log row") if summary.rows else counted(summary.packets, "packet")
    lines = [
        f"Learned from {amount}. The baseline now covers "
        f"{counted(result.devices, 'device')} over {counted(result.device_hours, 'device-hour')}.",
        f"The site's model ({result.method}) learned from {counted(result.model_flows, 'flow')} and simulated attacks."
        if result.method
        else "The site has no model: it was switched off, or there are too few flows to train one.",
    ]
    if result.scanner_hours_left_out:
        lines.append("Left out: the traffic of known scanners, and the replies to it.")
    peers = [f"{peer} ({counted(len(users), 'device')})" for peer, users in result.outside_peers.items()]
    for title, items in (
        (
            "Left out, as alarms or confirmed incidents",
            [f"{one.id} {one.summary}" for one in result.left_out],
        ),
        (
            "Learned as usual despite an open alarm; confirm any that was real, and learn again",
            [f"{one.id} {one.summary}" for one in result.accepted],
        ),
        ("Outside peers that now count as usual; check that you expect them", peers),
    ):
        lines += [f"{title}:", *(f"  {item}" for item in items[:_LISTED])] if items else []
        lines += [f"  and {len(items) - _LISTED:,} more; --format json lists them all"] * (
            len(items) > _LISTED
        )
    return lines if peers else [*lines, "No device spoke with an outside peer."]
