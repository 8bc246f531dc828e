"""The rule that a cluster off loopback needs TLS."""

from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from wardwatch.errors import InputError


def require_tls(address: str, role: str) -> None:
    with suppress(ValueError):
        parts = urlsplit(address)
        if (
            parts.scheme == "tls"
            or parts.hostname == "localhost"
            or ip_address(parts.hostname or "").is_loopback
        ):
            return
    raise InputError(f"'{address}' is no loopback address; a {role} elsewhere needs TLS, as tls://HOST:PORT")
