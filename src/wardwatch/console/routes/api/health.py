"""Reads how the sensors, the outputs and the model are doing."""

from wardwatch.console.context import CurrentSite
from wardwatch.console.routes.api.documents import Model, Output, Sensor
from wardwatch.console.routes.api.routing import api_router
from wardwatch.outputs.courier import read_statuses
from wardwatch.store.model_history import load_days, load_versions
from wardwatch.store.sensors import load_sensors

router = api_router("health")


@router.get("/sensors")
def list_sensors(site: CurrentSite) -> list[Sensor]:
    """Each sensor's latest report."""
    with site.store.reading() as connection:
        return list(map(Sensor.model_validate, load_sensors(connection, site.network)))


@router.get("/outputs")
def list_outputs(site: CurrentSite) -> list[Output]:
    """What each output has received, and what waits for it."""
    with site.store.reading() as connection:
        return list(map(Output.model_validate, read_statuses(site, connection)))


@router.get("/model")
def show_model(site: CurrentSite) -> Model:
    """The model's members and weights over time, and drift and false alarms for the latest 90 days."""
    with site.reading() as connection:
        versions, days = load_versions(connection, site.network), load_days(connection, site.network)
    return Model.model_validate(
        {
            "false_alarms_per_device_day": site.settings.false_alarms_per_device_day,
            "versions": versions,
            "days": [vars(day) | {"start": day.day * 86_400} for day in days],
        }
    )
