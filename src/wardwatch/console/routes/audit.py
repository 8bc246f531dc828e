"""The audit trail, for analysts."""

from fastapi import HTTPException, Response

from wardwatch.console.context import CurrentSite, CurrentUser
from wardwatch.console.routes.answers import CurrentPage, page_router
from wardwatch.console.routes.inputs import Numbered
from wardwatch.store.audit import load_events

EVENTS_SHOWN = 50

router = page_router()


@router.get("/audit")
def audit_trail(page: CurrentPage, site: CurrentSite, user: CurrentUser, before: Numbered = None) -> Response:
    if not user.is_analyst:
        raise HTTPException(403, "Only an analyst can read the audit trail.")
    with site.store.reading() as connection:
        events = load_events(connection, before=before, limit=EVENTS_SHOWN + 1)
    return page("audit", events=events[:EVENTS_SHOWN], more=len(events) > EVENTS_SHOWN)
