"""A consistent copy of a site, made while its sensor and console run."""

import os
import re
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from wardwatch.errors import InputError
from wardwatch.site.folder import STORE, Site
from wardwatch.store.accounts import Kind, revoke
from wardwatch.store.audit import record_event
from wardwatch.store.database import Database

_BESIDE_A_DATABASE = ("-wal", "-shm", "-journal")
_BEING_WRITTEN = re.compile(r"\.\d+\.")  # as `files.replacing` names them
_TRIES = 5


def back_up(site: Site, target: Path, without_store: bool = False) -> None:
    """`target` is a new folder, which appears whole or not at all."""
    if site.store.path is None and not without_store:
        raise InputError(
            "this site's store is in PostgreSQL: save that with `pg_dump --format=custom`, "
            "and the rest with `wardwatch backup --without-store`"
        )
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(f"{target} is in use; give a new or empty folder")
    target = target.resolve()
    if target.is_relative_to(site.folder.resolve()):
        raise InputError(f"{target} is inside the site; keep a backup elsewhere")
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=f".{target.name}.", dir=target.parent) as scratch:
        copy = _copy_files(site.folder, Path(scratch))
        # The store comes last, so that it holds whatever the sensor's files say has been handed on.
        if not without_store:
            _copy_store(site.folder / STORE, copy / STORE)
        for path in (copy, *copy.rglob("*")):
            _close_and_flush(path)
        copy.replace(target)
    with site.store.writing() as connection:
        record_event(connection, "back up", str(target), "without the store" if without_store else "")


def _copy_files(folder: Path, scratch: Path) -> Path:
    """A baseline names its model, so start again if learning replaced them meanwhile."""
    copy = scratch / "site"
    for _ in range(_TRIES):
        shutil.rmtree(copy, ignore_errors=True)
        before = _baselines(folder)
        _copy_folder(folder, copy)
        if _baselines(folder) == before:
            return copy
    raise InputError(f"the baseline in {folder} keeps changing; try again when learning has ended")


def _baselines(folder: Path) -> dict[Path, int]:
    return {path: path.stat().st_mtime_ns for path in folder.glob("baseline-*.zip")}


def _copy_folder(folder: Path, copy: Path) -> None:
    copy.mkdir()
    for path in sorted(folder.iterdir()):
        if path.name == STORE or _BEING_WRITTEN.match(path.name) or path.name.endswith(_BESIDE_A_DATABASE):
            continue
        with suppress(FileNotFoundError):  # the sensor was done with it
            if path.is_dir() and not path.is_symlink():
                _copy_folder(path, copy / path.name)
            elif path.is_file():
                (_copy_database if path.suffix == ".db" else shutil.copyfile)(path, copy / path.name)


def _copy_store(path: Path, copy: Path) -> None:
    _copy_database(path, copy)
    with Database(copy).writing() as connection:
        for kind in (Kind.session, Kind.link):  # restoring must not bring back a session that has ended since
            revoke(connection, kind=kind)


def _copy_database(path: Path, copy: Path) -> None:
    try:
        with closing(sqlite3.connect(path)) as source, closing(sqlite3.connect(copy)) as target:
            source.backup(target)
    except sqlite3.Error as error:
        raise InputError(f"cannot copy {path}: {error}") from None


def _close_and_flush(path: Path) -> None:
    path.chmod(0o700 if path.is_dir() else 0o600)
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
