"""Each sensor's latest word on its own health."""

import time
from dataclasses import asdict, dataclass, field

from sqlalchemy import Connection, select

from wardwatch.store import rows, tables

OVERDUE_SECONDS = 60
_table = tables.sensors


@dataclass(frozen=True)
class SensorHealth:
    name: str
    source: str  # an interface, a folder or standard input
    state: str  # learning, watching, silent or stopped
    started: int  # seconds since 1970 by the sensor's own clock, as are the next two
    reported: int  # every ten seconds or so while it runs
    last_traffic: int | None
    packets: int  # since it started
    packets_per_second: float
    drops: int  # by the kernel
    evicted: dict[str, int] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    @property
    def is_overdue(self) -> bool:
        """Whether it has ceased to report without saying that it stopped."""
        return self.state != "stopped" and time.time() - self.reported > OVERDUE_SECONDS


def load_sensors(connection: Connection, network: str) -> list[SensorHealth]:
    query = select(_table.c.document).where(_table.c.network == network).order_by(_table.c.name)
    return [SensorHealth(**document) for document in connection.scalars(query)]


def save_health(connection: Connection, network: str, health: SensorHealth) -> None:
    row = {"network": network, "name": health.name, "document": asdict(health), "stored": int(time.time())}
    rows.upsert(connection, _table, [row])
