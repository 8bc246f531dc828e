"""The geometry of bar charts over time. Places are percentages, so a chart fits any width and its text keeps its size."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from wardwatch.capture.packets import SECOND
from wardwatch.report.wording import moment

MINUTE, HOUR, DAY = (seconds * SECOND for seconds in (60, 3600, 86_400))
_STEPS = [SECOND, 10 * SECOND, MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY]
_STEPS += [2 * DAY, 7 * DAY, 28 * DAY]
_MOST_TICKS = 8
_BAR_SHARE, _LEAST_HEIGHT = 0.78, 1.5


@dataclass(frozen=True)
class Period:
    """Equal steps of time, each numbered by how many such steps have passed since 1970."""

    steps: range
    step: int  # nanoseconds

    @classmethod
    def spanning(cls, first: int, last: int, most_steps: int = 60) -> "Period":
        step = _step_for(last - first, most_steps)
        return cls(range(first // step, last // step + 1), step)

    @classmethod
    def ending(cls, last: int, count: int, step: int) -> "Period":
        return cls(range(last // step - count + 1, last // step + 1), step)

    @property
    def start(self) -> int:
        return self.steps.start * self.step

    @property
    def end(self) -> int:
        return self.steps.stop * self.step

    def place(self, time: int) -> float:
        return round(100 * (min(max(time, self.start), self.end) - self.start) / (self.end - self.start), 2)

    def name(self, number: int) -> str:
        pattern = "%d %b %Y" if self.step >= DAY else "%d %b %H:%M" if self.step >= MINUTE else "%H:%M:%S"
        return moment(number * self.step, pattern).lstrip("0" * (self.step >= MINUTE))

    def ticks(self) -> list[tuple[float, str, bool]]:
        """Each with whether a narrow chart can do without it."""
        every = max(_step_for(self.end - self.start, _MOST_TICKS), self.step)
        times = range(-(-self.start // every) * every, self.end, every)
        clock = "%H:%M" if every >= MINUTE else "%H:%M:%S"
        date = "%b %Y" if self.end - self.start > 365 * DAY else "%d %b"
        return [
            (
                self.place(time),
                moment(time, clock) if time % DAY else moment(time, date).lstrip("0"),
                len(times) > 4 and time // every % 2 == 1,
            )
            for time in times
        ]


@dataclass(frozen=True)
class Bar:
    x: float
    y: float
    width: float
    height: float
    tone: str
    title: str


@dataclass(frozen=True)
class Chart:
    title: str
    description: str  # for those who cannot see it
    bars: list[Bar]
    levels: list[tuple[float, str]]
    ticks: list[tuple[float, str, bool]]
    limit: float | None
    span: tuple[float, float] | None  # its start and width


def bar_chart(
    title: str,
    period: Period,
    series: Mapping[str, Mapping[int, float]],
    spell: Callable[[float], str] = "{:,g}".format,
    *,
    limit: float | None = None,
    span: tuple[int, int] | None = None,
) -> Chart:
    """Stacks each tone's amounts by step. `limit` is a level to draw, and `span` two times to mark between."""
    totals = {number: sum(amounts.get(number, 0) for amounts in series.values()) for number in period.steps}
    peak = max(totals, key=totals.__getitem__)
    whole = all(float(total).is_integer() for total in (*totals.values(), limit or 0))
    top, slot = _round_up(max(totals[peak], limit or 0, 2 * whole)), 100 / len(period.steps)
    bars, width = [], round(slot * _BAR_SHARE, 2)
    for place, number in enumerate(period.steps):
        x, floor = round(place * slot + (slot - width) / 2, 2), 100.0
        for tone, amounts in series.items():
            if amount := amounts.get(number, 0):
                height = max(100 * amount / top, _LEAST_HEIGHT)
                floor -= height
                told = f"{period.name(number)}: {spell(amount)}{f' {tone}' * (len(series) > 1)}"
                bars.append(Bar(x, round(floor, 2), width, round(height, 2), tone, told))
    most = f"the most is {spell(totals[peak])}, at {period.name(peak)}" if totals[peak] else "none"
    marked = None
    if span:
        start, end = span[0] // period.step * period.step, (span[1] // period.step + 1) * period.step
        marked = period.place(start), round(period.place(end) - period.place(start), 2)
    return Chart(
        title=title,
        description=f"{title} from {period.name(period.steps[0])} to {period.name(period.steps[-1])}: {most}.",
        bars=bars,
        levels=[(0, spell(top)), (50, spell(top / 2)), (100, "0")],
        ticks=period.ticks(),
        limit=None if limit is None else round(100 - 100 * limit / top, 2),
        span=marked,
    )


def _step_for(length: int, most_steps: int) -> int:
    fitting = (step for step in _STEPS if length <= step * most_steps)
    return next(fitting, -(-length // (most_steps * DAY)) * DAY)


def _round_up(amount: float) -> float:
    """To a round number whose half is round too."""
    power = 10 ** math.floor(math.log10(amount))
    return next(factor * power for factor in (1, 2, 4, 6, 8, 10) if factor * power >= amount)
