"""What `wardwatch watch` prints: incidents on standard output, and all else on standard error."""

import json
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.console import Console

from wardwatch.cli.learn import describe
from wardwatch.cli.progress import warn
from wardwatch.devices.device import Device
from wardwatch.incidents.incident import Incident
from wardwatch.incidents.json_report import incident_fields
from wardwatch.incidents.terminal import print_incident
from wardwatch.live.listener import Listener
from wardwatch.store.sensors import SensorHealth
from wardwatch.text import printable

if TYPE_CHECKING:
    from wardwatch.site.learning import Learning


class Printer(Listener):
    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json

    def watching(self, source: str, is_learning: bool) -> None:
        _tell(f"Watching {source}{', and learning what is usual' if is_learning else ''}.")

    def incident(self, incident: Incident, devices: Sequence[Device]) -> None:
        if self._as_json:
            print(json.dumps(incident_fields(incident)), flush=True)
            return
        console = Console(highlight=False)
        with console.capture() as text:  # Rich would end the program at a closed pipe
            print_incident(console, incident, {one.id: one for one in devices}, in_full=incident.is_alarm)
        print(text.get(), end="", flush=True)

    def learned(self, result: "Learning") -> None:
        for line in describe(result):
            _tell(line)

    def warning(self, text: str) -> None:
        warn([text])

    def stopped(self, health: SensorHealth) -> None:
        counts = {"packets or log rows read": health.packets, "dropped by the kernel": health.drops}
        counts |= {f"evicted from {table}": count for table, count in health.evicted.items()}
        _tell(f"Stopped ({'; '.join(f'{name}: {count:,}' for name, count in counts.items())}).")


def _tell(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)
