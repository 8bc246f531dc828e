"""What every kind of receiver offers."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from wardwatch.outputs.records import Record
from wardwatch.settings.outputs import Output

TIMEOUT_SECONDS = 10

# True if the receiver gave a receipt. A record without one counts only if the connection ends without an OSError.
Send = Callable[[Record], bool | None]
# Opens a connection, given the output and the folder that its paths count from.
Destination = Callable[[Output, Path], AbstractContextManager[Send]]


class Refused(Exception):
    """The receiver is up, and did not take this one record."""
