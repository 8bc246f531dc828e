"""The list of incidents, and an incident's page."""

from typing import Annotated, Literal

from fastapi import HTTPException, Query, Response

from wardwatch.console.context import CurrentSite
from wardwatch.console.routes.answers import CurrentPage, download, page_router, see
from wardwatch.console.routes.finding import FoundIncident, JustMade
from wardwatch.console.routes.inputs import IncidentSearch
from wardwatch.detectors.finding import KINDS, Severity
from wardwatch.flows.files import TIME_FORMAT
from wardwatch.report.story import story_of
from wardwatch.store.decisions import load_decisions
from wardwatch.store.device_queries import devices_by_id
from wardwatch.store.incident_queries import IncidentFilter, search_incidents
from wardwatch.store.incidents import OPEN, load_flows
from wardwatch.store.suppressions import Scope

router = page_router()


class Listing(IncidentSearch):
    show: Literal["open", "confirmed", "dismissed", "suppressed", "all"] = "open"


@router.get("/incidents")
def incidents(page: CurrentPage, site: CurrentSite, search: Annotated[Listing, Query()]) -> Response:
    search.status = [] if search.show == "all" else [search.show]
    with site.reading() as connection:
        found = search_incidents(
            connection, site.network, search.filter(), search.sort, search.offset, search.limit
        )
        keys = [key for one in found.items for key in one.incident.devices[:3]]
        devices = devices_by_id(connection, site.network, keys + ([search.device] if search.device else []))
    severities = {str(one): found.by_severity.get(one, 0) for one in reversed(Severity)}
    kinds = {kind: found.by_kind.get(kind, 0) for kind in KINDS}
    return page("incidents", search=search, found=found, devices=devices, severities=severities, kinds=kinds)


@router.get("/incidents/next")
def gravest_open_incident(site: CurrentSite) -> Response:
    with site.reading() as connection:
        found = search_incidents(connection, site.network, IncidentFilter(statuses=(OPEN,)), limit=1).items
    return see(f"/incidents/{found[0].incident.id}" if found and found[0].incident.is_alarm else "/")


@router.get("/incidents/{incident_id}")
def incident(page: CurrentPage, site: CurrentSite, reviewed: FoundIncident, made: JustMade) -> Response:
    incident = reviewed.incident
    with site.store.reading() as connection:
        devices = devices_by_id(connection, site.network, incident.devices)
        history = load_decisions(connection, site.network, incident.id)
    made = made if made and made.incident in (None, incident.id) else None
    story = story_of(incident, devices, site)
    return page(
        "incident", reviewed=reviewed, story=story, scope=Scope.of(incident), history=history, made=made
    )


@router.get("/incidents/{incident_id}/flows.csv")
def incident_flows(site: CurrentSite, reviewed: FoundIncident) -> Response:
    with site.store.reading() as connection:
        flows = load_flows(connection, reviewed.incident.id)
    if flows is None:
        raise HTTPException(404, "No flows are stored with this incident.")
    return download(
        f"flows-{reviewed.incident.id}.csv", "text/csv", flows.write_csv(datetime_format=TIME_FORMAT)
    )
