"""Syslog messages (RFC 5424) over UDP (RFC 5426), TCP (RFC 6587) and TLS (RFC 5425)."""

import re
import socket
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from wardwatch.detectors.finding import Severity
from wardwatch.outputs.destinations.destination import TIMEOUT_SECONDS, Send
from wardwatch.outputs.destinations.tls import client_context
from wardwatch.outputs.formats.registry import FORMATS
from wardwatch.outputs.records import Alert, Record
from wardwatch.settings.outputs import Output
from wardwatch.text import rfc3339

# Informational, notice, warning, error and critical.
_LEVELS = dict(zip(Severity, (6, 5, 4, 3, 2), strict=True))
# A receiver may take what lies past its limit for a new message. The RFCs advise limits of at least
# 2,048 and 8,192 bytes, and rsyslog's is 8,096.
_DATAGRAM_BYTES, _STREAM_BYTES = 2048, 8000
_BETWEEN_DATAGRAMS_SECONDS, _WAIT_FOR_REFUSAL_SECONDS = 0.001, 0.2
_NOT_SYSLOG = "it answered, which a receiver of this kind of syslog does not"


@contextmanager
def datagrams(output: Output, folder: Path) -> Iterator[Send]:
    """UDP has no receipts. The only sign of a loss is the host's answer that the port is closed."""
    found = socket.getaddrinfo(*output.host_and_port, type=socket.SOCK_DGRAM)
    family, kind, _, _, address = min(found, key=lambda one: one[0] != socket.AF_INET)
    with socket.socket(family, kind) as connection:
        connection.settimeout(TIMEOUT_SECONDS)
        connection.connect(address)

        def send(record: Record) -> None:
            connection.send(_message(record, output, _DATAGRAM_BYTES))
            time.sleep(_BETWEEN_DATAGRAMS_SECONDS)  # a burst would overrun the receiver's buffer

        yield send
        _expect_silence(connection)


@contextmanager
def stream(output: Output, folder: Path) -> Iterator[Send]:
    """Syslog has no receipts, but a receiver closes its side in good order only once it has read everything."""
    context = client_context(output, folder) if output.address.scheme == "tls" else None
    with (
        socket.create_connection(output.host_and_port, TIMEOUT_SECONDS) as plain,
        context.wrap_socket(plain, server_hostname=output.address.hostname)
        if context
        else plain as connection,
    ):

        def send(record: Record) -> None:
            message = _message(record, output, _STREAM_BYTES)
            connection.sendall(
                message + b"\n" if output.framing == "newline" else b"%d %s" % (len(message), message)
            )

        yield send
        _expect_silence(connection)
        if isinstance(connection, ssl.SSLSocket):
            with suppress(ssl.SSLEOFError):  # it closed without a closure alert of its own
                connection.unwrap()
        else:
            connection.shutdown(socket.SHUT_WR)
            if connection.recv(1):
                raise OSError(_NOT_SYSLOG)


def _expect_silence(connection: socket.socket) -> None:
    """A receiver that is full, or a proxy with nothing behind it, accepts a connection and then closes it."""
    connection.settimeout(_WAIT_FOR_REFUSAL_SECONDS)
    with suppress(TimeoutError):
        raise OSError(_NOT_SYSLOG if connection.recv(1) else "it closed the connection early")
    connection.settimeout(TIMEOUT_SECONDS)


def _message(record: Record, output: Output, usual_bytes: int) -> bytes:
    """Without a byte-order mark, which would hide the start of the record from a SIEM's parser."""
    priority = output.facility * 8 + _LEVELS[record.severity]
    host = re.sub(r"[^!-~]", "", socket.gethostname())[:255] or "-"
    kind = "incident" if isinstance(record, Alert) else "heartbeat"
    header = f"<{priority}>1 {rfc3339(time.time_ns())} {host} wardwatch - {kind} - ".encode()
    return header + FORMATS[output.format].line(record, (output.max_bytes or usual_bytes) - len(header))
