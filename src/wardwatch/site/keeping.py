"""Puts what a scan or a sensor has found into the site's store."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl
from sqlalchemy import Connection

from wardwatch.devices.device import Device
from wardwatch.incidents.incident import Incident
from wardwatch.site.folder import Site
from wardwatch.store import devices, intake, model_history, retention, sensors, standing
from wardwatch.store.incidents import Reviewed
from wardwatch.store.model_history import ScoredHour
from wardwatch.store.samples import Sample
from wardwatch.store.sensors import SensorHealth
from wardwatch.store.totals import save_hourly_totals


@dataclass(frozen=True)
class Results:
    """Keeping the same results twice changes nothing."""

    incidents: Sequence[Incident] = ()
    samples: Mapping[str, Sample] = field(default_factory=dict)  # by the incident's id
    devices: Sequence[Device] = ()
    hourly_totals: pl.DataFrame | None = None
    health: SensorHealth | None = None
    scored_hours: Sequence[ScoredHour] = ()
    superseded: Sequence[Incident] = ()  # kept earlier, and since found to be something else
    live: bool = False  # whether its incidents may still be going on


def keep(site: Site, results: Results) -> tuple[list[Reviewed], list[str]]:
    """Returns the incidents under their stored ids, and what the user should be told."""
    with site.store.writing() as connection:
        return keep_within(connection, site, results)


def keep_within(connection: Connection, site: Site, results: Results) -> tuple[list[Reviewed], list[str]]:
    network, sensor = site.network, site.settings.sensor.name
    standing.settle(connection)
    if results.devices:
        devices.save_devices(connection, network, list(results.devices))
    if (totals := results.hourly_totals) is not None:
        stored_ids = devices.stored_ids(connection, network, totals["device"])
        save_hourly_totals(connection, network, totals.with_columns(totals["device"].replace(stored_ids)))
    if results.health:
        sensors.save_health(connection, network, results.health)
    if results.scored_hours:
        model_history.save_scored_hours(connection, network, sensor, results.scored_hours)
    reviewed = intake.save_incidents(
        connection,
        network,
        results.incidents,
        results.samples,
        sensor if results.live else None,
        results.superseded,
    )
    prune = retention.prune_if_due if results.live else retention.prune
    return reviewed, prune(connection, site.settings.retention)
