"""Puts what a scan or a sensor has found into the site's store."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from wardwatch.devices.device import Device
from wardwatch.incidents.incident import Incident
from wardwatch.site.folder import Site
from wardwatch.site.review import Reviewed, Standing
from wardwatch.store import devices, incidents, retention
from wardwatch.store.sensors import SensorHealth


@dataclass(frozen=True)
class Results:
    """Keeping the same results twice changes nothing."""

    incidents: Sequence[Incident] = ()
    samples: Mapping[str, pl.DataFrame] = field(default_factory=dict)  # by the incident's id
    devices: Sequence[Device] = ()
    hourly_totals: pl.DataFrame | None = None
    health: SensorHealth | None = None


def keep(site: Site, results: Results) -> tuple[list[Reviewed], list[str]]:
    """Returns the incidents under their stored ids, and what the user should be told."""
    with site.store.writing() as connection:
        stored_ids = devices.save_devices(connection, site.network, list(results.devices))
        if (totals := results.hourly_totals) is not None:
            devices.save_hourly_totals(
                connection, site.network, totals.with_columns(totals["device"].replace(stored_ids))
            )
        stored = incidents.save_incidents(connection, site.network, results.incidents, results.samples)
        reviewed = list(map(Standing(connection, site.network).review, stored))
        return reviewed, retention.prune(connection, site.settings.retention)
