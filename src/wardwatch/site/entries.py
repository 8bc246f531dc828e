"""A sensor's results as entries of its spool, and back."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import polars as pl
from pydantic import TypeAdapter

from wardwatch.incidents.incident import Incident
from wardwatch.site.keeping import Results
from wardwatch.store.devices import DEVICE
from wardwatch.store.model_history import ScoredHour
from wardwatch.store.samples import Sample, packed
from wardwatch.store.sensors import SensorHealth
from wardwatch.store.spool import Entry, Kind
from wardwatch.store.totals import TOTALS

_DOCUMENTS: dict[Kind, TypeAdapter[Any]] = {
    Kind.HEALTH: TypeAdapter(SensorHealth),
    Kind.INCIDENT: TypeAdapter(tuple[Incident, bool]),  # and whether it is superseded
    Kind.DEVICE: DEVICE,
    Kind.SCORED_HOUR: TypeAdapter(ScoredHour),
    Kind.HOURLY_TOTAL: TypeAdapter(tuple[str, int, int, int, int, int, int, int]),
}


def entries_of(results: Results, run: str) -> Iterator[Entry]:
    """What a sensor reports is cumulative within one `run`, so only within that does the later replace the earlier."""

    def entry(kind: Kind, key: object, document: object, flows: Sample | None = None) -> Entry:
        sample = None if flows is None else packed(flows)
        return Entry(kind, f"{run} {key}", _DOCUMENTS[kind].dump_json(document), sample)

    if results.health:
        yield entry(Kind.HEALTH, "", results.health)
    for incident in results.superseded:
        yield entry(Kind.INCIDENT, incident.id, (incident, True))
    for incident in results.incidents:
        yield entry(Kind.INCIDENT, incident.id, (incident, False), results.samples.get(incident.id))
    for device in results.devices:
        yield entry(Kind.DEVICE, device.id, device)
    for hour in results.scored_hours:
        yield entry(Kind.SCORED_HOUR, hour.hour, hour)
    for total in (
        () if results.hourly_totals is None else results.hourly_totals.select(list(TOTALS)).iter_rows()
    ):
        yield entry(Kind.HOURLY_TOTAL, f"{total[1]} {total[0]}", total)


def results_of(entries: Iterable[Entry]) -> Iterator[Results]:
    """One for each run, in order: totals of different runs may be of the same traffic, and must not be added up."""
    runs: dict[str, dict[Kind, list[Any]]] = defaultdict(lambda: defaultdict(list))
    samples: dict[str, dict[str, bytes]] = defaultdict(dict)
    for entry in entries:
        run, _, key = entry.key.partition(" ")
        runs[run][entry.kind].append(_DOCUMENTS[entry.kind].validate_json(entry.document))
        if entry.sample:
            samples[run][key] = entry.sample
    for run, parts in runs.items():
        totals = {total[:2]: total for total in parts[Kind.HOURLY_TOTAL]}
        incidents = {
            incident.id: (incident, is_superseded) for incident, is_superseded in parts[Kind.INCIDENT]
        }
        yield Results(
            [incident for incident, is_superseded in incidents.values() if not is_superseded],
            samples[run],
            parts[Kind.DEVICE],
            pl.DataFrame(list(totals.values()), TOTALS, orient="row") if totals else None,
            parts[Kind.HEALTH][-1] if parts[Kind.HEALTH] else None,
            parts[Kind.SCORED_HOUR],
            [incident for incident, is_superseded in incidents.values() if is_superseded],
            live=True,
        )
