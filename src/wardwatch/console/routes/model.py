"""What the site has learned, and how well that still holds."""

from collections.abc import Sequence
from typing import Any

from fastapi import Response

from wardwatch.baseline.drift import drifting_from
from wardwatch.console.context import CurrentSite
from wardwatch.console.routes.answers import CurrentPage, page_router
from wardwatch.report.behaviour import knowledge_of
from wardwatch.report.charts import DAY, Period, bar_chart
from wardwatch.report.scores import Part, site_model
from wardwatch.report.wording import percent
from wardwatch.store.model_history import ModelDay, load_days, load_versions

DAYS_SHOWN, VERSIONS_SHOWN = 30, 20

router = page_router()


@router.get("/model")
def model_page(page: CurrentPage, site: CurrentSite) -> Response:
    from wardwatch.learning.explanation import members_of

    with site.reading() as connection:
        versions = load_versions(connection, site.network, VERSIONS_SHOWN)[::-1]
        days = load_days(connection, site.network, DAYS_SHOWN)
    budget, knowledge, learned = site.settings.false_alarms_per_device_day, knowledge_of(site), None
    if knowledge:
        baseline = knowledge.learned.baseline
        hours = baseline.habits.devices["hours"]
        learned = {"devices": len(hours), "hours": hours.sum(), "threshold": baseline.threshold(budget)}
    model, votes = site_model(site), dict[str, list[Part]]()
    for member in versions[0].members if versions else members_of(model) if model else ():
        part = Part(member["name"].capitalize(), member["weight"], f"{member['weight']:.2f}")
        votes.setdefault(member["vote"], []).append(part)
    return page(
        "model",
        learned=learned,
        damaged=site.learned_path.exists()
        and not (knowledge and (model or not knowledge.learned.model_path)),
        method=model and model.card.method,
        votes=votes,
        versions=versions,
        members=list(dict.fromkeys(member["name"] for version in versions for member in version.members)),
        **(_by_day(days, budget) if days else {"days": [], "drift": None}),
    )


def _by_day(days: Sequence[ModelDay], budget: float) -> dict[str, Any]:
    period = Period.ending(days[-1].day * DAY, DAYS_SHOWN, DAY)
    allowed = budget * sum(one.device_days for one in days)
    false_alarms = {one.day: one.false_alarms for one in days}
    limit = drifting_from(days[-1].usual_share)
    shares = {one.day: one.unusual_share for one in days}
    return {
        "days": days,
        "budget": budget,
        "allowed": allowed,
        "alarms": sum(one.alarms for one in days),
        "false_alarms": sum(false_alarms.values()),
        "false_chart": bar_chart(
            "False alarms per day", period, {"usual": false_alarms}, limit=allowed / len(days)
        ),
        "drift": days[-1],
        "drifting": days[-1].unusual_share >= limit,
        "drift_chart": bar_chart("Unusual hours per day", period, {"usual": shares}, percent, limit=limit),
    }
