"""The console's pages and API. The guard stands before each, so a route checks no rights of its own."""

from wardwatch.console.routes import (
    audit,
    decisions,
    devices,
    incidents,
    model,
    network_map,
    overview,
    reference,
    upload,
    warming,
)
from wardwatch.console.routes.api import decisions as decisions_api
from wardwatch.console.routes.api import devices as devices_api
from wardwatch.console.routes.api import health as health_api
from wardwatch.console.routes.api import incidents as incidents_api
from wardwatch.console.routes.api import uploads as uploads_api

_PAGES = (overview, incidents, decisions, devices, network_map, model, upload, audit, reference)
_API = (incidents_api, decisions_api, devices_api, health_api, uploads_api)
ROUTERS = tuple(module.router for module in (*_PAGES, *_API, warming))
