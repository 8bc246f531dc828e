"""How the live sensor runs."""

import socket

from pydantic import Field

from wardwatch.settings.section import Section


class Sensor(Section):
    name: str = Field(default_factory=socket.gethostname, pattern=r"^[\w.:-]{1,100}$")
    # No traffic for this long is a notice. By default two minutes, and for a folder over an hour, its usual rotation.
    silence_seconds: int | None = Field(default=None, gt=0)
    # The kernel's buffer. This holds a second of a full gigabit link.
    ring_megabytes: int = Field(default=128, ge=4, le=4096)
    metrics_port: int = Field(default=9473, ge=0, le=65535)  # on loopback; 0 is off
