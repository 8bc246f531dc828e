"""Runs the console."""

import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Thread

import uvicorn

from wardwatch.console.app import create_app
from wardwatch.console.exposure import check_exposure, own_host, public_origin
from wardwatch.errors import InputError
from wardwatch.settings.console import Console
from wardwatch.site.folder import Site

_GRACE_SECONDS = 5


@contextmanager
def running(site: Site, **changes: object) -> Iterator[str]:
    """Serves from a thread during the block, and yields the URL.

    `changes` are to the site's console settings. Port 0 is any free one.
    """
    settings = Console.model_validate(vars(site.settings.console) | changes)
    check_exposure(settings)
    with _listen(settings) as listener, site.store.kept_open():
        settings = settings.model_copy(update={"port": listener.getsockname()[1]})
        server = uvicorn.Server(_configure(site, settings))
        thread = Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield public_origin(settings)
        finally:
            server.should_exit = True
            thread.join()


def _listen(settings: Console) -> socket.socket:
    family = socket.AF_INET6 if settings.address.version == 6 else socket.AF_INET
    try:
        listener = socket.create_server((str(settings.address), settings.port), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise InputError(f"cannot listen on {own_host(settings)}:{settings.port}: {cause}") from None
    # Asyncio does this only for sockets of its own making. Without it, each answer waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


def _configure(site: Site, settings: Console) -> uvicorn.Config:
    certificate, key = (path and site.folder / path for path in (settings.certificate, settings.key))
    config = uvicorn.Config(
        create_app(site, settings),
        ssl_certfile=certificate,
        ssl_keyfile=key,
        access_log=False,  # URLs hold login links and search terms
        log_config=None,  # its own would close every log handler that the process has
        log_level="warning",
        proxy_headers=False,
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    try:
        config.load()
    except OSError as error:
        cause = (
            "they are not a PEM certificate and its key"
            if isinstance(error, ssl.SSLError)
            else error.strerror
        )
        raise InputError(f"cannot use {certificate} and {key or 'the key in it'}: {cause}") from None
    return config
