"""Gathers all that a page tells about one incident."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from wardwatch.devices.device import Device
from wardwatch.incidents.incident import Incident
from wardwatch.report.behaviour import Behaviour, behaviour_of, hours_around
from wardwatch.report.scores import Opinion, Part, opinion_on, signs_of, site_model
from wardwatch.site.folder import Site
from wardwatch.store.incidents import load_flows

_DEVICES_CHARTED = 2


@dataclass(frozen=True)
class Story:
    incident: Incident
    holders: dict[str, Device]  # by address
    signs: list[Part]
    behaviours: list[Behaviour] = field(default_factory=list)
    flows: list[dict[str, Any]] = field(default_factory=list)
    opinion: Opinion | None = None


def story_of(incident: Incident, devices: Mapping[str, Device], site: Site | None) -> Story:
    """`devices` holds at least the incident's own, by id. Flows, charts and the model's opinion need a site."""
    involved = [devices[key] for key in incident.devices if key in devices]
    holders = {address: device for device in reversed(involved) for address in device.addresses}
    if site is None:
        return Story(incident, holders, signs_of(incident))
    span = incident.first_seen, incident.last_seen
    period, charted = hours_around(*span), involved[:_DEVICES_CHARTED]
    with site.store.reading() as connection:
        flows = load_flows(connection, incident.id)
    behaviours = [behaviour_of(site, device, period, span) for device in charted]
    model = site_model(site) if "flows_flagged_by_model" in incident.evidence else None
    return Story(
        incident,
        holders,
        signs_of(incident),
        [behaviour for behaviour in behaviours if behaviour],
        [] if flows is None else flows.sort("start").to_dicts(),
        opinion_on(model, flows) if model and flows is not None and flows.height else None,
    )
