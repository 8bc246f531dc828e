"""Reads incidents."""

import json
from typing import Annotated, Any

from fastapi import Query

from wardwatch.console.context import CurrentSite
from wardwatch.console.routes.api.documents import Changes, Incident, IncidentInFull, Incidents
from wardwatch.console.routes.api.routing import api_router
from wardwatch.console.routes.finding import FoundIncident
from wardwatch.console.routes.inputs import MAX_LIMIT, IncidentSearch
from wardwatch.incidents.json_report import incident_fields
from wardwatch.store.decisions import load_decisions
from wardwatch.store.incident_queries import changes_since, last_change, search_incidents
from wardwatch.store.incidents import Reviewed, load_flows

router = api_router("incidents")


@router.get("/incidents")
def list_incidents(site: CurrentSite, search: Annotated[IncidentSearch, Query()]) -> Incidents:
    """Search the incidents. Repeat status, severity or kind to allow several."""
    with site.reading() as connection:
        found = search_incidents(
            connection, site.network, search.filter(), search.sort, search.offset, search.limit
        )
    return Incidents(total=found.total, incidents=list(map(_document, found.items)))


@router.get("/incidents/{incident_id}")
def show_incident(site: CurrentSite, reviewed: FoundIncident) -> IncidentInFull:
    """One incident, by its id or the start of it, with its decisions and flows."""
    with site.store.reading() as connection:
        flows = load_flows(connection, reviewed.incident.id)
        decisions = load_decisions(connection, site.network, reviewed.incident.id)
    rows = [] if flows is None else json.loads(flows.write_json())
    return IncidentInFull.model_validate(_fields(reviewed) | {"decisions": decisions, "flows": rows})


@router.get("/changes")
def list_changes(
    site: CurrentSite,
    after: Annotated[
        int | None, Query(ge=0, lt=1 << 62, description="Without it, only `latest` is told.")
    ] = None,
) -> Changes:
    """Incidents that were opened, revised or judged after a change, in order, up to 500 at a time."""
    with site.reading() as connection:
        latest = last_change(connection)
        changed = [] if after is None else changes_since(connection, site.network, after, MAX_LIMIT)
    return Changes(latest=changed[-1].changed if changed else latest, incidents=list(map(_document, changed)))


def _document(reviewed: Reviewed) -> Incident:
    return Incident.model_validate(_fields(reviewed))


def _fields(reviewed: Reviewed) -> dict[str, Any]:
    return vars(reviewed) | incident_fields(reviewed.incident)
