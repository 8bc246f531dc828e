"""`wardwatch serve`."""

import shlex
import signal
import sys
from contextlib import suppress
from ipaddress import ip_address
from time import sleep
from typing import Annotated

from typer import Option

from wardwatch.cli.capture_options import SiteFolder
from wardwatch.cli.progress import warn
from wardwatch.cli.scanning import open_site
from wardwatch.errors import InputError
from wardwatch.extras import require_extra
from wardwatch.text import printable


def serve(
    site: SiteFolder,
    address: Annotated[
        str | None,
        Option(
            "--address",
            "--host",
            metavar="ADDRESS",
            help="By default loopback. Any other needs TLS or a declared proxy.",
        ),
    ] = None,
    port: Annotated[
        int | None, Option(min=0, max=65_535, metavar="NUMBER", help="By default 8470; 0 is any free port.")
    ] = None,
) -> None:
    """Serve a site's web console and API."""
    require_extra("console")
    from wardwatch.console.server import running
    from wardwatch.outputs.dispatcher import Dispatcher
    from wardwatch.site.accounts import Accounts

    try:
        changes: dict[str, object] = (
            {"address": ip_address(address.replace("localhost", "127.0.0.1"))} if address else {}
        )
    except ValueError:
        raise InputError(f"--address takes one of this machine's IP addresses, not '{address}'") from None
    changes |= {} if port is None else {"port": port}
    opened = open_site(site)
    command = f"wardwatch users add NAME --role analyst --site {shlex.quote(str(site))}"
    hint = (
        ""
        if Accounts(opened).all()
        else f"\nNo one can log in yet. Make an account with: {printable(command)}"
    )
    with running(opened, **changes) as url, Dispatcher(opened, warn=warn):
        wait_until_stopped(f"The console is at {url}{hint}")


def wait_until_stopped(greeting: str) -> None:
    """Returns on Ctrl-C or SIGTERM. Whoever has read the greeting may send either."""
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        print(greeting, file=sys.stderr)
        while True:
            sleep(3600)
    signal.signal(signal.SIGTERM, earlier)
