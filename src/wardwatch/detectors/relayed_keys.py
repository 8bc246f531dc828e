"""Whether the keys that reach a host leave it again on another connection. Times are in nanoseconds.

Echoes are compared rather than keys, because OpenSSH disguises only the timing of what the client sends.
"""

from typing import NamedTuple

import numpy as np

from wardwatch.capture.packets import SECOND
from wardwatch.detectors.typing_session import Ends, TypingSession
from wardwatch.kernels import Table
from wardwatch.protocols.keystrokes import MILLISECOND

_MAX_RELAY_TIME = 30 * MILLISECOND  # for a busy host to pass an echo on
_TOLERANCE, _JITTER_SHARE = 3 * MILLISECOND, 0.25
_SHARE_ABOVE_CHANCE = 0.5
_UNRELATED_LAGS = (-730 * MILLISECOND, 410 * MILLISECOND)  # any that are too long for a relay


class Relay(NamedTuple):
    onward: Ends
    first: int
    last: int
    keystrokes: int
    lag: int


def find_relay(incoming: TypingSession, outgoing: TypingSession, least_keystrokes: int) -> Relay | None:
    """Each echo that comes back to the host must leave it a steady moment later, for a key that came in earlier."""
    inward = np.sort(incoming.keystrokes, order="time")
    times = outgoing.keystrokes["time"]
    onward = outgoing.keystrokes[(times >= inward["time"][0]) & (times <= inward["time"][-1])]
    if len(onward) < least_keystrokes:
        return None
    times = onward["time"]
    lag = int(np.median(inward["time"][np.searchsorted(inward["time"], times - _TOLERANCE)] - times))
    if lag > incoming.link_time * SECOND + _MAX_RELAY_TIME:
        return None
    tolerance = _TOLERANCE + int(_JITTER_SHARE * abs(lag))
    matched = _are_matched(inward, onward, lag, tolerance)
    chance = np.mean([_are_matched(inward, onward, lag + other, tolerance) for other in _UNRELATED_LAGS])
    if matched.sum() < least_keystrokes or matched.mean() < chance + _SHARE_ABOVE_CHANCE:
        return None
    return Relay(outgoing.ends, int(times[matched][0]), int(times[matched][-1]), int(matched.sum()), lag)


def _are_matched(inward: Table, onward: Table, lag: int, tolerance: int) -> Table:
    expected = onward["time"] + lag
    nearest = inward[np.searchsorted(inward["time"], expected - tolerance).clip(max=len(inward) - 1)]
    encloses = nearest["echo"] + tolerance / SECOND >= onward["echo"]
    return (np.abs(nearest["time"] - expected) <= tolerance) & encloses
