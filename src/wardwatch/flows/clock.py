"""Turns the packets' times into ticks: seconds on a clock that only runs forward.

Times may step back, where a clock was set or captures were joined, or keep switching between the clocks of
several taps. Each such clock gets its own offset from the ticks.
"""

from wardwatch.kernels import Int, Table, inline

CLOCKS = 4
LATE_TICKS = 5
# A step back of more than an hour is other traffic, so a pause ends every open flow.
_OTHER_TRAFFIC_TICKS, _PAUSE_TICKS = 3600, 4 * 3600
_NO_CLOCK = 1 << 62


@inline
def tick_for(second: Int, tick: Int, offsets: Table) -> Int:
    """The tick after a packet of this second, by the clock that makes the least of it without making it late."""
    earliest, latest = _NO_CLOCK, -_NO_CLOCK
    for offset in offsets:
        latest = max(latest, second + offset)
        if tick - LATE_TICKS <= second + offset < earliest:
            earliest = second + offset
    if earliest != _NO_CLOCK:
        return max(tick, earliest)
    pause = _PAUSE_TICKS if tick - latest > _OTHER_TRAFFIC_TICKS else 0
    for clock in range(len(offsets) - 1, 0, -1):
        offsets[clock] = offsets[clock - 1] + pause
    offsets[0] = tick + pause - second
    return tick + pause
