"""Arguments that the commands which read captures share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Captures = Annotated[
    list[Path],
    Argument(
        metavar="INPUT...",
        help="pcap or pcapng files, gzipped or not; folders of them; - for standard input.",
    ),
]
SettingsFile = Annotated[
    Path | None,
    Option("--settings", metavar="FILE", help="Home networks, known scanners and thresholds (TOML)."),
]
