"""Notes each new state of the site's model in the store, for the console to show."""

import hashlib
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from wardwatch.site.folder import Site
from wardwatch.site.lessons import Lessons
from wardwatch.store.database import StoreUnavailable
from wardwatch.store.model_history import LEARNED, VERDICTS, ModelVersion, load_versions, record_version

if TYPE_CHECKING:
    from wardwatch.learning.model import Model


def note_learning(site: Site, model: "Model | None", threshold: float) -> None:
    _record(site, model, cause=LEARNED, threshold=threshold)


def note_verdicts(site: Site, model: "Model", lessons: Lessons) -> None:
    """Unless the model last noted was taught by the same verdicts."""
    verdicts = repr([sample[:2] for sample in lessons.samples])
    digest = hashlib.sha256(verdicts.encode()).hexdigest()[:12] if lessons.samples else None
    with suppress(StoreUnavailable):
        with site.store.reading() as connection:
            versions = load_versions(connection, site.network)
        own = [version.verdicts for version in versions if version.sensor == site.settings.sensor.name]
        if digest != (own[-1] if own else None):
            _record(site, model, cause=VERDICTS, verdicts=digest)


def _record(site: Site, model: "Model | None", **details: Any) -> None:
    """A gap in this history is better than a sensor that cannot go on."""
    from wardwatch.learning.explanation import members_of

    method, members = (model.card.method, members_of(model)) if model else (None, [])
    version = ModelVersion(
        int(time.time()), method=method, members=members, sensor=site.settings.sensor.name, **details
    )
    with suppress(StoreUnavailable), site.store.writing() as connection:
        record_version(connection, site.network, version)
