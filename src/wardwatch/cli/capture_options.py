"""Arguments that the commands which read captures share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Captures = Annotated[
    list[Path],
    Argument(
        metavar="INPUT...",
        help="Captures (pcap, pcapng) or logs (Zeek, Suricata, Argus, nfdump, CICFlowMeter, flow files), "
        "gzipped or not; folders of them; - for standard input.",
    ),
]
SettingsFile = Annotated[
    Path | None,
    Option("--settings", metavar="FILE", help="Home networks, known scanners and thresholds (TOML)."),
]
_SITE = Option(
    "--site", metavar="DIR", help="The folder that keeps one network's settings, incidents and baseline."
)
SiteFolder = Annotated[Path, _SITE]
OptionalSiteFolder = Annotated[Path | None, _SITE]
AssetsFile = Annotated[
    Path | None,
    Option(
        "--assets", metavar="FILE", help="A table of names, locations and criticality, by MAC or address."
    ),
]
