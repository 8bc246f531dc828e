"""Finds what a URL names, or answers 404."""

from collections.abc import Callable
from typing import Annotated, TypeVar

from fastapi import Depends, HTTPException
from sqlalchemy import Connection

from wardwatch.console.context import CurrentSite
from wardwatch.console.routes.inputs import Number, Numbered
from wardwatch.devices.device import Device
from wardwatch.errors import InputError
from wardwatch.site.folder import Site
from wardwatch.store.decisions import Decision, find_decision
from wardwatch.store.device_queries import find_device
from wardwatch.store.incidents import Reviewed, find_incident

Key = TypeVar("Key")
Found = TypeVar("Found")


def _found(site: Site, find: Callable[[Connection, str, Key], Found], key: Key) -> Found:
    with site.reading() as connection:
        try:
            return find(connection, site.network, key)
        except InputError as error:
            raise HTTPException(404, str(error)) from None


def found_incident(site: CurrentSite, incident_id: str) -> Reviewed:
    return _found(site, find_incident, incident_id)


def found_device(site: CurrentSite, device_id: str) -> Device:
    return _found(site, find_device, device_id)


def found_decision(site: CurrentSite, number: Number) -> Decision:
    return _found(site, find_decision, number)


def _just_made(site: CurrentSite, decision: Numbered = None) -> Decision | None:
    """The decision that a form has led back to a page with."""
    return found_decision(site, decision) if decision else None


FoundIncident = Annotated[Reviewed, Depends(found_incident)]
FoundDevice = Annotated[Device, Depends(found_device)]
FoundDecision = Annotated[Decision, Depends(found_decision)]
JustMade = Annotated[Decision | None, Depends(_just_made)]
