"""Incidents over time, by severity."""

from collections import Counter
from collections.abc import Iterable

from wardwatch.detectors.finding import Severity
from wardwatch.incidents.incident import ALARM
from wardwatch.report.charts import Chart, Period, bar_chart


def timeline(period: Period, counts: Iterable[tuple[int, int, int]]) -> Chart:
    """From each step's number, a severity, and how many such incidents were last seen in it."""
    series = {tone: Counter[int]() for tone in ("critical", "high", "medium", "notice")}
    for number, severity, count in counts:
        series[str(Severity(severity)) if severity >= ALARM else "notice"][number] += count
    return bar_chart("Incidents", period, series, "{:,.0f}".format)
