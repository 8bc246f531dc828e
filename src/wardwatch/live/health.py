"""How the sensor is doing, and the notice that traffic has stopped."""

import time
from collections.abc import Sequence

from wardwatch.baseline.notices import silent_sensor
from wardwatch.capture.packets import SECOND
from wardwatch.detectors.phrases import duration
from wardwatch.flows.summary import Summary
from wardwatch.incidents.incident import Incident, group_findings
from wardwatch.store.sensors import SensorHealth

_WARNINGS_SHOWN = 5
_DROPS_MATTER_SECONDS = 3600
_NOTICE_STEP_SECONDS = 60


class Vitals:
    def __init__(self, name: str, source: str, silence_seconds: int) -> None:
        self._silence_seconds = silence_seconds
        self._measured = self._heard = time.monotonic()
        self._dropped: float | None = None
        self._silent_from = time.time_ns()
        now = int(time.time())
        self.health = SensorHealth(name, source, "watching", now, now, None, 0, 0.0, 0)

    def measure(
        self,
        summary: Summary | None,
        drops: int,
        evicted: dict[str, int],
        problems: Sequence[str],
        state: str,
    ) -> None:
        before, now = self.health, time.monotonic()
        packets = summary.rows or summary.packets if summary else before.packets
        last_traffic = before.last_traffic
        if summary and packets > before.packets:
            self._heard, last_traffic = now, int(time.time())
            self._silent_from = summary.last_seen or time.time_ns()
        self._dropped = now if drops > before.drops else self._dropped
        warnings = [*problems]
        if self._dropped is not None and now - self._dropped < _DROPS_MATTER_SECONDS:
            warnings.append("the kernel is dropping packets; raise ring_megabytes, or mirror fewer ports")
        self.health = SensorHealth(
            name=before.name,
            source=before.source,
            state="silent" if state != "stopped" and self._quiet_seconds >= self._silence_seconds else state,
            started=before.started,
            reported=int(time.time()),
            last_traffic=last_traffic,
            packets=packets,
            packets_per_second=round((packets - before.packets) / max(now - self._measured, 0.001), 1),
            drops=drops,
            evicted=evicted,
            warnings=warnings[-_WARNINGS_SHOWN:],
        )
        self._measured = now

    def notices(self) -> list[Incident]:
        """One for a silence, which grows once a minute. The baseline's notice of the same gap joins it."""
        if self.health.state != "silent":
            return []
        beyond = (self._quiet_seconds - self._silence_seconds) // _NOTICE_STEP_SECONDS * _NOTICE_STEP_SECONDS
        lasted = int(self._silence_seconds + beyond) * SECOND
        summary = f"The sensor {self.health.name} has had no traffic from {self.health.source} for {duration(lasted)}."
        return group_findings([silent_sensor(self._silent_from, self._silent_from + lasted, summary)])

    @property
    def _quiet_seconds(self) -> float:
        return time.monotonic() - self._heard
