"""`wardwatch mud`."""

import json
from typing import Annotated

from typer import Argument

from wardwatch.cli.capture_options import SiteFolder
from wardwatch.cli.scanning import open_site


def mud(
    device: Annotated[str, Argument(metavar="DEVICE", help="Its MAC or address.")], site: SiteFolder
) -> None:
    """Print a device's baseline as an RFC 8520 MUD profile, for segmentation."""
    print(json.dumps(open_site(site, create=False).mud_profile(device), indent=2))
