"""TLS that checks the receiver's certificate and name."""

import ssl
from pathlib import Path

from wardwatch.settings.outputs import Output


def client_context(output: Output, folder: Path) -> ssl.SSLContext:
    """The files are read for each connection, so a renewed certificate needs no restart."""
    authority, certificate, key = (
        path and folder / path for path in (output.ca_file, output.certificate_file, output.key_file)
    )
    try:
        context = ssl.create_default_context(cafile=authority)
    except OSError as error:
        raise OSError(f"cannot read certificates from {authority}: {error.strerror}") from None
    try:
        if certificate:
            context.load_cert_chain(certificate, key, password="")  # or OpenSSL would wait at a prompt
    except OSError as error:
        cause = f"cannot read the certificate {certificate} with its key, which must have no password"
        raise OSError(f"{cause}: {error.strerror}") from None
    return context
