"""Makes, lists and undoes decisions."""

from typing import Annotated

from fastapi import Query

from wardwatch.console.context import CurrentSite, CurrentUser
from wardwatch.console.routes.api.documents import Decision, SuppressionInForce
from wardwatch.console.routes.api.routing import api_router
from wardwatch.console.routes.finding import FoundDecision, FoundIncident
from wardwatch.console.routes.inputs import (
    Comment,
    Confirmation,
    Dismissal,
    Paging,
    ScopedSuppression,
    Suppression,
)
from wardwatch.site.review import Review
from wardwatch.store.decisions import latest_decisions, suppressions_in_force
from wardwatch.store.standing import hidden_counts
from wardwatch.store.suppressions import Scope

router = api_router("decisions")
_document = Decision.model_validate


@router.post("/incidents/{incident_id}/confirm")
def confirm(
    site: CurrentSite, user: CurrentUser, found: FoundIncident, body: Confirmation | None = None
) -> Decision:
    """Record that an incident was real."""
    return _document(Review(site).confirm(found.incident.id, user.name, body.note if body else None))


@router.post("/incidents/{incident_id}/dismiss")
def dismiss(site: CurrentSite, user: CurrentUser, found: FoundIncident, body: Dismissal) -> Decision:
    """Record that an incident needs no action."""
    return _document(Review(site).dismiss(found.incident.id, body.reason, user.name, body.note))


@router.post("/incidents/{incident_id}/comments")
def comment(site: CurrentSite, user: CurrentUser, found: FoundIncident, body: Comment) -> Decision:
    """Add a comment to an incident."""
    return _document(Review(site).comment(found.incident.id, body.text, user.name))


@router.post("/incidents/{incident_id}/suppress")
def suppress_similar(
    site: CurrentSite, user: CurrentUser, found: FoundIncident, body: Suppression
) -> Decision:
    """Hide incidents of the same kind and subject, between the same hosts, for a time."""
    return _document(Review(site).suppress(Scope.of(found.incident), body.reason, user.name, body.days))


@router.post("/suppressions")
def suppress(site: CurrentSite, user: CurrentUser, body: ScopedSuppression) -> Decision:
    """Hide past and future incidents within a scope, for a time."""
    return _document(Review(site).suppress(body.scope(), body.reason, user.name, body.days))


@router.get("/suppressions")
def list_suppressions(site: CurrentSite) -> list[SuppressionInForce]:
    """Those in force."""
    with site.reading() as connection:
        in_force, hidden = suppressions_in_force(connection, site.network), hidden_counts(connection)
    return [SuppressionInForce(**vars(one), hides=hidden.get(one.number, 0)) for one in in_force]


@router.get("/decisions")
def list_decisions(site: CurrentSite, paging: Annotated[Paging, Query()]) -> list[Decision]:
    """Verdicts, suppressions and comments, the latest first."""
    with site.store.reading() as connection:
        return list(map(_document, latest_decisions(connection, site.network, **paging.model_dump())))


@router.post("/decisions/{number}/undo")
def undo(site: CurrentSite, user: CurrentUser, decision: FoundDecision) -> Decision:
    """Take back a decision, and all that it taught. Its record stays."""
    return _document(Review(site).undo(decision.number, user.name))
