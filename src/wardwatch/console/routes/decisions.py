"""Makes and undoes decisions from forms, and lists them."""

from typing import Annotated

from fastapi import Form, Query, Response

from wardwatch.console.context import CurrentSite, CurrentUser
from wardwatch.console.routes.answers import CurrentPage, page_router, see
from wardwatch.console.routes.finding import FoundDecision, FoundIncident, JustMade, found_incident
from wardwatch.console.routes.inputs import (
    Comment,
    Confirmation,
    Dismissal,
    Paging,
    ScopedSuppression,
    Suppression,
)
from wardwatch.detectors.finding import KINDS
from wardwatch.report.wording import heading
from wardwatch.site.review import Review
from wardwatch.store.decisions import Decision, latest_decisions, suppressions_in_force
from wardwatch.store.incidents import Reviewed, load_by_id
from wardwatch.store.standing import hidden_counts
from wardwatch.store.suppressions import Scope

router = page_router()


@router.get("/decisions")
def decisions(
    page: CurrentPage, site: CurrentSite, made: JustMade, paging: Annotated[Paging, Query()]
) -> Response:
    with site.reading() as connection:
        history = latest_decisions(connection, site.network, offset=paging.offset, limit=paging.limit + 1)
        in_force, hidden = suppressions_in_force(connection, site.network), hidden_counts(connection)
        judged = load_by_id(connection, [one.incident for one in history if one.incident])
    return page(
        "decisions",
        made=made,
        incidents={one.incident.id: one.incident for one in judged},
        paging=paging,
        history=history[: paging.limit],
        more=len(history) > paging.limit,
        suppressions=[(one, hidden.get(one.number, 0)) for one in reversed(in_force)],
        kinds={kind: heading(kind) for kind in KINDS},
    )


@router.post("/incidents/{incident_id}/confirm")
def confirm(
    site: CurrentSite, user: CurrentUser, found: FoundIncident, form: Annotated[Confirmation, Form()]
) -> Response:
    return _back(found, Review(site).confirm(found.incident.id, user.name, form.note))


@router.post("/incidents/{incident_id}/dismiss")
def dismiss(
    site: CurrentSite, user: CurrentUser, found: FoundIncident, form: Annotated[Dismissal, Form()]
) -> Response:
    return _back(found, Review(site).dismiss(found.incident.id, form.reason, user.name, form.note))


@router.post("/incidents/{incident_id}/comments")
def comment(
    site: CurrentSite, user: CurrentUser, found: FoundIncident, form: Annotated[Comment, Form()]
) -> Response:
    return _back(found, Review(site).comment(found.incident.id, form.text, user.name))


@router.post("/incidents/{incident_id}/suppress")
def suppress_similar(
    site: CurrentSite, user: CurrentUser, found: FoundIncident, form: Annotated[Suppression, Form()]
) -> Response:
    return _back(found, Review(site).suppress(Scope.of(found.incident), form.reason, user.name, form.days))


@router.post("/suppressions")
def suppress(site: CurrentSite, user: CurrentUser, form: Annotated[ScopedSuppression, Form()]) -> Response:
    return _back(None, Review(site).suppress(form.scope(), form.reason, user.name, form.days))


@router.post("/decisions/{number}/undo")
def undo(
    site: CurrentSite, user: CurrentUser, decision: FoundDecision, incident: Annotated[str, Form()] = ""
) -> Response:
    return _back(
        found_incident(site, incident) if incident else None, Review(site).undo(decision.number, user.name)
    )


def _back(to: Reviewed | None, decision: Decision) -> Response:
    return see(f"/incidents/{to.incident.id}" if to else "/decisions", decision=decision.number)
