from hypothesis import given
from hypothesis import strategies as st

from wardwatch.report.charts import DAY, HOUR, Period, bar_chart
from wardwatch.report.network_map import MOST_NODES, End, joined, laid_out
from wardwatch.report.wording import percent


def test_bars_stack_from_the_floor_on_a_round_scale():
    period = Period(range(24, 28), HOUR)
    chart = bar_chart(
        "Calls", period, {"high": {25: 10}, "low": {25: 20, 99: 5}}, limit=30, span=(25 * HOUR, 26 * HOUR)
    )
    assert [label for _, label in chart.levels] == ["40", "20", "0"]
    assert [(bar.y, bar.height, bar.title) for bar in chart.bars] == [
        (75, 25, "2 Jan 01:00: 10 high"),
        (25, 50, "2 Jan 01:00: 20 low"),
    ]
    assert (chart.limit, chart.span) == (25, (25, 50))
    assert [tick[:2] for tick in chart.ticks] == [(0, "2 Jan"), (25, "01:00"), (50, "02:00"), (75, "03:00")]


def test_a_chart_of_years_names_them():
    assert [tick[1] for tick in Period.spanning(0, 8 * 365 * DAY).ticks()[:2]] == ["Jan 1970", "Jan 1971"]


def test_a_share_is_not_rounded_to_none_or_all():
    assert list(map(percent, (0, 0.004, 0.5, 0.996, 1))) == ["0%", "<1%", "50%", ">99%", "100%"]


@given(st.integers(0, 60 * 365 * DAY), st.integers(0, 50 * 365 * DAY), st.integers(0, 10**13))
def test_any_time_and_amount_fits_the_chart(first, length, amount):
    period = Period.spanning(first, first + length)
    chart = bar_chart("Calls", period, {"usual": {period.steps[-1]: amount}})
    assert len(period.steps) <= 61 and len(chart.ticks) <= 9
    assert all(bar.y >= 0 and bar.x + bar.width <= 100 for bar in chart.bars)


def test_a_crowded_map_keeps_the_heaviest_links_and_counts_the_rest():
    uses = [(End(f"client {n}"), End("server"), "tcp/80", n + 1) for n in range(MOST_NODES + 5)]
    drawn = laid_out(joined(uses))
    assert (len(drawn.clients), len(drawn.servers[0].lines), drawn.left_out) == (MOST_NODES, MOST_NODES, 5)
    assert min(link.weight for link in drawn.links) == 6
