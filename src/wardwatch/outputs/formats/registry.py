"""The formats, by the name that users give."""

from collections.abc import Callable
from typing import NamedTuple

from wardwatch.outputs.formats import cef, eve, fhir, ocsf
from wardwatch.outputs.records import Alert, Heartbeat, Record

_SHORTER_AND_SHORTER = (1000, 400, 199, 100, 50, 20, 5)  # characters in a text


class Format(NamedTuple):
    alert: Callable[[Alert], str]
    heartbeat: Callable[[Heartbeat], str]
    media_type: str

    def line(self, record: Record, max_bytes: int | None = None) -> bytes:
        """An alert that is too long loses detail, and stays a whole record."""
        if isinstance(record, Heartbeat):
            return self.heartbeat(record).encode()
        line = self.alert(record).encode()
        for characters in _SHORTER_AND_SHORTER:
            if max_bytes is None or len(line) <= max_bytes:
                break
            line = self.alert(record.shortened(characters)).encode()
        return line


FORMATS = {
    "eve": Format(eve.alert, eve.heartbeat, "application/json"),
    "ocsf": Format(ocsf.alert, ocsf.heartbeat, "application/json"),
    "cef": Format(cef.alert, cef.heartbeat, "text/plain; charset=utf-8"),
    "fhir": Format(fhir.alert, fhir.heartbeat, "application/fhir+json"),
}
