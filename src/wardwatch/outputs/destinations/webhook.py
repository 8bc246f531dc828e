"""One HTTP POST for each record. `http.client` follows no redirect and takes no proxy from the environment."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException, HTTPSConnection, responses
from pathlib import Path
from urllib.parse import urlunsplit

from wardwatch.outputs.destinations.destination import TIMEOUT_SECONDS, Refused, Send
from wardwatch.outputs.destinations.tls import client_context
from wardwatch.outputs.formats.registry import FORMATS
from wardwatch.outputs.records import PRODUCT, Record, product_version
from wardwatch.settings.outputs import Output

# These may be about one record, as when a firewall dislikes a device's name, so the others are still tried.
_ABOUT_THE_RECORD = (400, 403, 406, 409, 413, 422, 500)
_MAX_ANSWER_BYTES = _MAX_SECRET_BYTES = 1 << 16


@contextmanager
def posting(output: Output, folder: Path) -> Iterator[Send]:
    form, address = FORMATS[output.format], output.address
    target = urlunsplit(("", "", address.path or "/", address.query, ""))
    headers = {"Content-Type": form.media_type, "User-Agent": f"{PRODUCT}/{product_version()}"}
    headers |= _credentials(output, folder)
    connection = (
        HTTPSConnection(
            *output.host_and_port, timeout=TIMEOUT_SECONDS, context=client_context(output, folder)
        )
        if address.scheme == "https"
        else HTTPConnection(*output.host_and_port, timeout=TIMEOUT_SECONDS)
    )

    def send(record: Record) -> bool:
        # No error repeats what the receiver said, since it may echo the secret.
        try:
            connection.request(
                "POST", target, form.line(record), headers | {"Idempotency-Key": f'"{record.id}"'}
            )
            answer = connection.getresponse()
            answer.read(_MAX_ANSWER_BYTES)
        except HTTPException:
            raise OSError("it gave no valid HTTP answer") from None
        if not answer.isclosed():
            connection.close()  # the next request opens another
        if answer.status // 100 != 2:
            problem = f"it answered {answer.status} {responses.get(answer.status, '')}".strip()
            problem += ", and redirects are not followed" * (answer.status // 100 == 3)
            raise (Refused if answer.status in _ABOUT_THE_RECORD else OSError)(problem)
        return True

    with closing(connection):
        yield send


def _credentials(output: Output, folder: Path) -> dict[str, str]:
    if output.secret_file:
        origin = "the file that secret_file names"
        try:
            with (folder / output.secret_file).open(encoding="utf-8-sig", errors="replace") as file:
                secret = file.read(_MAX_SECRET_BYTES).strip()
        except OSError as error:
            raise OSError(f"cannot read {origin}: {error.strerror}") from None
    elif output.secret_env:
        origin, secret = "the variable that secret_env names", os.environ.get(output.secret_env, "").strip()
    else:
        return {}
    if not (secret and secret.isascii() and secret.isprintable()):
        raise OSError(f"{origin} must hold the secret, as one line of ASCII")
    usual = "Bearer" if output.secret_header.lower() == "authorization" else ""
    scheme = usual if output.secret_scheme is None else output.secret_scheme
    return {output.secret_header: f"{scheme} {secret}".strip()}
