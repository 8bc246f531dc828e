"""A site's folder, and what it holds."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any
from urllib.parse import quote

import polars as pl
from sqlalchemy import Connection

from wardwatch.baseline.habits import with_parties
from wardwatch.baseline.mud import mud_profile
from wardwatch.baseline.roster import device_key
from wardwatch.devices.assets import Assets
from wardwatch.devices.device import Device
from wardwatch.errors import InputError
from wardwatch.settings import Settings, load_settings
from wardwatch.site.learned import Learned
from wardwatch.site.permissions import keep_private
from wardwatch.store import devices, standing
from wardwatch.store.audit import record_event
from wardwatch.store.database import Database, StoreUnavailable

SETTINGS, STORE = "site.toml", "store.db"


class Site:
    def __init__(
        self, folder: str | PathLike[str], settings: Settings | None = None, *, create: bool = True
    ) -> None:
        """`settings` take the place of the site's own, though the site's store stays where it is unless they name one."""
        self.folder = Path(folder)
        own_settings = self.folder / SETTINGS
        own = _settings_of(own_settings, needed=settings is None)
        if settings and not settings.store.url and own.store.url:
            settings = settings.model_copy(update={"store": own.store})
        self.settings = settings or own
        self.network = self.settings.network
        if not create and not self.settings.store.url and not (self.folder / STORE).is_file():
            raise InputError(f"{self.folder} is no site yet; `scan` or `learn` with --site makes one")
        if self.folder.is_file():
            raise InputError(f"{self.folder} is a file, and a site is a folder")
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        keep_private(self.folder)
        if not own_settings.exists():
            own_settings.touch(mode=0o600)
            own_settings.write_bytes(files(__package__).joinpath(SETTINGS).read_bytes())
        self.store = Database(self.settings.store if self.settings.store.url else self.folder / STORE)
        self.sensor_folder = self.folder / f"sensor-{self.settings.sensor.name}"
        self.learned_path = self.folder / f"baseline-{quote(self.network, safe='')}.zip"

    @property
    def warnings(self) -> list[str]:
        if self.store.path or not (self.folder / STORE).exists():
            return []
        return [
            f"{self.folder / STORE} is no longer used; `wardwatch store move` brings it into the {self.store}"
        ]

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """The store, with expired suppressions lifted and quiet incidents closed."""
        with self.store.reading() as connection:
            if standing.is_settled(connection):
                yield connection
                return
        # A full disk must not keep anyone from reading.
        with suppress(StoreUnavailable), self.store.writing() as connection:
            standing.settle(connection)
        with self.store.reading() as connection:
            yield connection

    def learned(self) -> Learned | None:
        return Learned(self.learned_path) if self.learned_path.exists() else None

    def mud_profile(self, mac_or_address: str) -> dict[str, Any]:
        learned, wanted = self.learned(), mac_or_address.lower().replace("-", ":")
        if learned is None:
            raise InputError(f"{self.folder} has no baseline yet; run `wardwatch learn` first")
        history = learned.history
        holders = [device for device in history.devices if wanted in (device.mac, *device.addresses)]
        if not holders:
            raise InputError(f"no device in the baseline has the MAC or address '{mac_or_address}'")
        device = max(holders, key=lambda holder: holder.last_seen)
        rows = with_parties(history.hours, learned.baseline.roster, self.settings)
        return mud_profile(device, rows.filter(device=pl.lit(device_key(device), pl.UInt128)))

    def devices(self, ids: Iterable[str] | None = None) -> list[Device]:
        with self.store.reading() as connection:
            return devices.load_devices(connection, self.network, ids)

    def assets(self) -> Assets:
        with self.store.reading() as connection:
            return devices.load_assets(connection, self.network)

    def replace_assets(self, assets: Assets) -> None:
        with self.store.writing() as connection:
            if devices.replace_assets(connection, self.network, assets):
                record_event(connection, "import assets", self.network, f"{len(assets):,} MACs and addresses")


def _settings_of(path: Path, needed: bool) -> Settings:
    try:
        return load_settings(path) if path.exists() else Settings()
    except InputError:
        if needed:
            raise
        return Settings()
