"""Counts the hops behind a connection from the levels of its echo times. All times are in seconds.

Each hop raises the echo time by its round trip. So does a slow shell, or a longer route. A rise counts as a hop
only if it is steady, the link itself did not slow, keys do not queue, and a login's worth of waiting came first.
"""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wardwatch.capture.packets import SECOND
from wardwatch.detectors.typing_session import TypingSession
from wardwatch.kernels import Table
from wardwatch.settings.thresholds import ChainThreshold

_NEIGHBOURS = 4  # on each side of an echo, that it is compared with
_MIN_LEVEL_KEYS = 5  # "ssh b"
_LEVEL_PENALTY = 4  # times the logarithm of the number of echoes. Without one, more levels always fit better
_TIMER_NOISE, _RELATIVE_NOISE = 0.0003, 0.02  # echo times that differ by less are the same
_STEADY_SPREADS = 4  # a hop's jitter is a small part of its delay; a loaded shell's is as large as its delay
_STANDARD_ERRORS = 4
_UNSTEADY = 0.2  # a run whose spread is a greater share of its mean shows no level at all
_LINK_WANDER = 0.1  # the share by which a path's delay drifts, or a few samples of it mislead
# OpenSSH takes eleven round trips from connecting to a prompt, three of them after a password, and some computing.
_LOGIN_ROUND_TRIPS, _LOGIN_WORK = 9, 0.06
_AFTER_PASSWORD_ROUND_TRIPS, _AFTER_PASSWORD_WORK = 3, 0.02
_PASSWORD_KEYS = 32
_UNSETTLED_KEYS = 16  # after a login, outliers may hide the new level for a line
_STEP_ERROR_KEYS = 2  # how far from the true step a run may begin
_TWO_LOGINS_EXCHANGES = 16  # one login takes about ten, so `ssh -J` takes about twenty
_LONGEST_DELAYED_ACK = 0.047  # Linux waits 40 ms for an echo to send its acknowledgement with
# Among decoys, only echoes later than the next decoy's answer show. Just past it lies the tail of any delay.
_HIDDEN_MARGIN = 0.015
_TELLING_SPREADS, _MIN_OVERLAPS, _QUEUED_SHARE = 3, 2, 0.75


class Level(NamedTuple):
    keystrokes: Table  # without outliers
    mean: float
    spread: float  # the standard deviation


class Chain(NamedTuple):
    levels: list[float]  # the echo time at each host, from the first server on
    first: int  # nanoseconds since 1970
    last: int
    keystrokes: int  # that went beyond the first server
    outliers: int

    @property
    def hops(self) -> int:
        return len(self.levels)


def longest_chain(session: TypingSession, threshold: ChainThreshold) -> Chain | None:
    keystrokes, least = session.keystrokes, threshold.hop_milliseconds / 1000
    if np.count_nonzero(keystrokes["echo"] > session.link_time + least) < threshold.keystrokes:
        return None
    levels = list(find_levels(keystrokes, threshold.outlier_fence))
    outliers = len(keystrokes) - sum(len(level.keystrokes) for level in levels)
    steady = [level for level in levels if level.spread <= _UNSTEADY * level.mean + _TIMER_NOISE]
    if 2 * sum(len(level.keystrokes) for level in steady) < len(keystrokes) - outliers:
        return None  # among so much noise, a few runs are steady by chance
    # One level for each host that the keys now pass, starting with the link to the first.
    stack, chains, before = [Level(keystrokes[:0], session.link_time, 0)], [], 0
    for level in steady:
        while len(stack) > 1 and level.mean < (stack[-1].mean + stack[-2].mean) / 2:
            stack.pop()
        if _is_rise(stack[-1], level, least) and _follows_login(session, stack[-1], level, before):
            stack.append(level)
        elif len(stack) == 1:
            if len(level.keystrokes) < threshold.keystrokes and _is_rise(stack[0], level, least):
                continue  # too brief to be the first server's own pace
            stack[0] = level
        elif abs(level.mean - stack[-1].mean) < (stack[-1].mean - stack[-2].mean) / 2:
            stack[-1] = _level(np.concatenate([stack[-1].keystrokes, level.keystrokes]))
        else:
            continue
        before = level.keystrokes["time"][-1]
        beyond = sum(len(one.keystrokes) for one in stack[1:])
        if (
            beyond >= threshold.keystrokes
            and _is_rise(stack[-2], stack[-1], least)
            and not _keys_queue(session, *stack[-2:])
        ):
            first = int(stack[1].keystrokes["time"][0])
            chains.append(Chain([one.mean for one in stack], first, int(before), beyond, outliers))
    if not chains:
        return None
    return max(chains, key=lambda chain: (chain.hops, chain.keystrokes))._replace(
        first=chains[0].first, last=chains[-1].last
    )


def find_levels(keystrokes: Table, fence: float) -> Iterator[Level]:
    """Runs of keystrokes with one echo time. Outliers go first among their neighbours, then within each run."""
    windows = sliding_window_view(np.pad(keystrokes["echo"], _NEIGHBOURS, "reflect"), 2 * _NEIGHBOURS + 1)
    kept = keystrokes[_is_typical(keystrokes["echo"], windows, fence)]
    for start, end in pairwise(
        [0, *_steps(kept["echo"], _LEVEL_PENALTY * math.log(len(kept) + 1)), len(kept)]
    ):
        if end > start:
            run = kept[start:end]
            yield _level(run[_is_typical(run["echo"], run["echo"], fence)])


def _level(keystrokes: Table) -> Level:
    return Level(keystrokes, float(keystrokes["echo"].mean()), float(keystrokes["echo"].std()))


def _is_typical(echoes: Table, peers: Table, fence: float) -> Table:
    ordered, quarter = np.sort(peers), peers.shape[-1] // 4
    low, high = ordered[..., quarter], ordered[..., -1 - quarter]
    reach = fence * (high - low + _TIMER_NOISE)
    return (echoes >= low - reach) & (echoes <= high + reach)


def _steps(echoes: Table, penalty: float) -> list[int]:
    """Where the mean or the spread changes, by binary segmentation on the normal likelihood."""
    count = len(echoes)
    if count < 2 * _MIN_LEVEL_KEYS:
        return []
    sums, squares = np.cumsum(echoes), np.cumsum(echoes**2)
    cuts = np.arange(_MIN_LEVEL_KEYS, count - _MIN_LEVEL_KEYS + 1)
    left = sums[cuts - 1], squares[cuts - 1]
    costs = _cost(cuts, *left) + _cost(count - cuts, sums[-1] - left[0], squares[-1] - left[1])
    if costs.min() + penalty >= _cost(count, sums[-1], squares[-1]):
        return []
    cut = int(cuts[costs.argmin()])
    return [*_steps(echoes[:cut], penalty), cut, *(cut + later for later in _steps(echoes[cut:], penalty))]


def _cost(count: Table, total: Table, squares: Table) -> Table:
    mean = total / count
    return count * np.log(squares / count - mean**2 + (_TIMER_NOISE + _RELATIVE_NOISE * mean) ** 2)


def _is_rise(lower: Level, upper: Level, least: float) -> bool:
    """Whether the echoes are later by a steady time, which the way beyond the server added."""
    rise = upper.mean - lower.mean
    added_spread = math.sqrt(max(0, upper.spread**2 - lower.spread**2))
    error = math.sqrt(sum(one.spread**2 / max(1, len(one.keystrokes)) for one in (lower, upper)))
    if rise < max(least, _LINK_WANDER * lower.mean, _STEADY_SPREADS * added_spread, _STANDARD_ERRORS * error):
        return False
    ack = float(np.median(upper.keystrokes["ack"]))
    if upper.keystrokes["hidden"].mean() > 0.5 and upper.mean < ack + _HIDDEN_MARGIN:
        return False
    return ack <= lower.mean + max(rise / 2, _LONGEST_DELAYED_ACK)  # or else the link itself slowed


def _follows_login(session: TypingSession, lower: Level, upper: Level, since: int) -> bool:
    """`since` is the time of the last echo at the lower level, or 0."""
    if not len(lower.keystrokes) and not session.from_the_start:
        return False  # a slow command may happen to be the oldest thing remembered
    if not len(lower.keystrokes) and session.login_exchanges >= _TWO_LOGINS_EXCHANGES:
        return True
    rise, pauses = upper.mean - lower.mean, session.keystrokes["pause"]
    start, end = np.searchsorted(session.keystrokes["time"], (since, upper.keystrokes["time"][0]))
    start = max(0, start - _STEP_ERROR_KEYS, end - _UNSETTLED_KEYS)
    last_pause = pauses[start : end + _STEP_ERROR_KEYS + 1].sum()
    # A password splits a login's pause in two, and the first server answers its keys with dummy echoes.
    first_pause = pauses[max(0, start - _PASSWORD_KEYS) : start].max(initial=0)
    waited = last_pause + first_pause * (
        last_pause >= _AFTER_PASSWORD_WORK + _AFTER_PASSWORD_ROUND_TRIPS * rise
    )
    return waited >= session.link_time + _LOGIN_WORK + _LOGIN_ROUND_TRIPS * rise


def _keys_queue(session: TypingSession, lower: Level, upper: Level) -> bool:
    """A network carries several keys at once. In a busy shell, a key waits for the one before it."""
    times, span = session.keystrokes["time"], upper.keystrokes["time"]
    keystrokes = session.keystrokes[(times >= span[0]) & (times <= span[-1])]
    key_gaps = np.diff(keystrokes["time"]) / SECOND - np.diff(keystrokes["echo"])
    overlaps, lateness = upper.mean - lower.mean - key_gaps, keystrokes["echo"][1:] - upper.mean
    telling = overlaps > _TELLING_SPREADS * upper.spread + _TIMER_NOISE
    return (
        telling.sum() >= _MIN_OVERLAPS and np.mean(lateness[telling] > overlaps[telling] / 2) > _QUEUED_SHARE
    )
