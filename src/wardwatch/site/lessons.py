"""What people have told a site that changes what it finds: its assets, and the verdicts on its incidents."""

from dataclasses import dataclass, field
from pathlib import Path

import polars as pl
from pydantic import ConfigDict, TypeAdapter, ValidationError, with_config
from sqlalchemy import select

from wardwatch.devices.device import Asset
from wardwatch.files import replacing
from wardwatch.site.folder import Site
from wardwatch.store import decisions, devices, incidents, rows, tables
from wardwatch.store.samples import unpacked


@with_config(ConfigDict(ser_json_bytes="base64", val_json_bytes="base64"))
@dataclass(frozen=True)
class Lessons:
    number: int = -1  # differs whenever they do
    assets: dict[str, Asset] = field(default_factory=dict)
    relations: list[str] = field(default_factory=list)  # those that false alarms excuse
    samples: list[tuple[str, str | None, bytes]] = field(default_factory=list)

    def judged_flows(self, normal: str) -> list[tuple[str, str, pl.DataFrame]]:
        """Each judged incident's id, its kind or `normal` for a false alarm, and its flows."""
        return [(key, kind or normal, unpacked(flows)) for key, kind, flows in self.samples]


_LESSONS = TypeAdapter(Lessons)


def load_lessons(site: Site) -> Lessons:
    with site.store.reading() as connection:
        judged = incidents.load_judged(connection, site.network)
        kinds = {one.incident.id: None if one.is_hidden else one.incident.kind for one in judged}
        table = tables.incidents
        sampled = select(table.c.id, table.c.flows).where(table.c.flows.is_not(None))
        return Lessons(
            decisions.last_lesson(connection),
            dict(devices.load_assets(connection, site.network)),
            [relation for one in judged if one.is_hidden for relation in one.incident.relations],
            sorted(
                (key, kinds[key], flows)
                for key, flows in rows.rows_among(connection, sampled, table.c.id, kinds)
            ),
        )


def write_lessons(path: Path, lessons: Lessons) -> None:
    with replacing(path, private=True) as partial:
        partial.write_bytes(_LESSONS.dump_json(lessons))


def read_lessons(path: Path) -> Lessons:
    """Without a copy, a sensor works as if no one had judged anything, until the store is back."""
    try:
        return _LESSONS.validate_json(path.read_bytes())
    except (OSError, ValidationError):
        return Lessons()
