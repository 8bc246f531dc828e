"""A site's folder, and what it holds."""

from importlib.resources import files
from os import PathLike
from pathlib import Path

from wardwatch.devices.assets import Assets
from wardwatch.devices.device import Device
from wardwatch.errors import InputError
from wardwatch.settings import Settings, load_settings
from wardwatch.store import devices
from wardwatch.store.database import Database

SETTINGS, STORE, BASELINE = "site.toml", "store.db", "baseline.zip"


class Site:
    def __init__(
        self, folder: str | PathLike[str], settings: Settings | None = None, *, create: bool = True
    ) -> None:
        """`settings` take the place of the site's own."""
        self.folder = Path(folder)
        if not create and not (self.folder / STORE).is_file():
            raise InputError(f"{self.folder} is no site yet; `scan` or `learn` with --site makes one")
        if self.folder.is_file():
            raise InputError(f"{self.folder} is a file, and a site is a folder")
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        own_settings = self.folder / SETTINGS
        if not own_settings.exists():
            own_settings.touch(mode=0o600)
            own_settings.write_bytes(files(__package__).joinpath(SETTINGS).read_bytes())
        self.settings = settings or load_settings(own_settings)
        self.network = self.settings.network
        self.store = Database(self.folder / STORE)

    def devices(self) -> list[Device]:
        with self.store.reading() as connection:
            return devices.load_devices(connection, self.network)

    def assets(self) -> Assets:
        with self.store.reading() as connection:
            return devices.load_assets(connection, self.network)

    def replace_assets(self, assets: Assets) -> None:
        with self.store.writing() as connection:
            devices.replace_assets(connection, self.network, assets)
