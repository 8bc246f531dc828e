"""Each sensor's latest word on its own health."""

from dataclasses import dataclass, field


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
