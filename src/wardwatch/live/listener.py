"""What a running sensor tells whoever started it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wardwatch.devices.device import Device
    from wardwatch.incidents.incident import Incident
    from wardwatch.site.learning import Learning


class Listener:
    """Override what you need. The calls come from several threads."""

    def watching(self, source: str, is_learning: bool) -> None:
        """From now on, no packet is missed."""

    def incident(self, incident: "Incident", devices: "Sequence[Device]") -> None:
        """It is stored, and is new or has become graver."""

    def learned(self, result: "Learning") -> None:
        """The learning period is over."""

    def warning(self, text: str) -> None:
        """Something is wrong, but the sensor goes on."""

    @contextmanager
    def tolerating(self) -> Iterator[None]:
        """A full disk, or a reader that has gone away, must not stop detection."""
        try:
            yield
        except BrokenPipeError:
            pass
        except OSError as error:
            with suppress(OSError):
                self.warning(str(error))
