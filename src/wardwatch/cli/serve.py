"""`wardwatch serve`."""

import shlex
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ipaddress import ip_address
from typing import Annotated

from typer import Option

from wardwatch.cli.capture_options import SiteFolder
from wardwatch.cli.scanning import open_site
from wardwatch.errors import InputError
from wardwatch.extras import require_extra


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
    from wardwatch.site.accounts import Accounts

    try:
        changes: dict[str, object] = (
            {"address": ip_address(address.replace("localhost", "127.0.0.1"))} if address else {}
        )
    except ValueError:
        raise InputError(f"--address takes one of this machine's IP addresses, not '{address}'") from None
    changes |= {} if port is None else {"port": port}
    opened = open_site(site)
    with until_stopped(), running(opened, **changes) as url:
        print(f"The console is at {url}", file=sys.stderr)
        if not Accounts(opened).all():
            command = f"wardwatch users add NAME --role analyst --site {shlex.quote(str(site))}"
            print(f"No one can log in yet. Make an account with: {command}", file=sys.stderr)
        signal.pause()


@contextmanager
def until_stopped() -> Iterator[None]:
    """Ctrl-C, SIGTERM and a closed terminal end the block quietly."""
    for stop in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(stop) != signal.SIG_IGN:
            signal.signal(stop, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        yield
