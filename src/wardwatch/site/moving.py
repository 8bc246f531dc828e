"""Moves a site's own store into the shared one that its settings name."""

import time
from collections import Counter
from pathlib import Path

from wardwatch.errors import InputError
from wardwatch.site.folder import SETTINGS, STORE, Site
from wardwatch.store.audit import record_event
from wardwatch.store.copying import copy_store, identity_of
from wardwatch.store.database import Database


def move_store(site: Site) -> tuple[Counter[str], Path]:
    """All of it moves or none, and never twice. Returns the rows of each table, and the old file's new name."""
    path = site.folder / STORE
    if site.store.path:
        raise InputError(f"first set url under [store] in {site.folder / SETTINGS}")
    if not path.is_file():
        raise InputError(f"{site.folder} has no {STORE} to move")
    own = Database(path)
    with own.writing() as source:
        identity = identity_of(source)
    with own.writing() as source, site.store.writing() as target:
        counts = copy_store(source, target, identity)
        record_event(target, "move store", str(site.folder.resolve()), f"{counts['incidents']:,} incidents")
    return counts, path.rename(path.with_name(f"{STORE}.moved-{time.strftime('%Y%m%d-%H%M%S')}"))
