"""Runs a scan with or without a site, for the commands that need one."""

from pathlib import Path
from typing import TYPE_CHECKING

from wardwatch.cli.progress import reading_progress, warn

if TYPE_CHECKING:
    from wardwatch.devices.assets import Assets
    from wardwatch.pipeline import Scan
    from wardwatch.site.folder import Site


def open_site(
    folder: Path, settings: Path | None = None, assets: Path | None = None, *, create: bool = True
) -> "Site":
    from wardwatch.settings import load_settings
    from wardwatch.site.folder import Site

    listed = _read_assets(assets)
    site = Site(folder, load_settings(settings) if settings else None, create=create)
    if listed is not None:
        site.replace_assets(listed)
    return site


def run_scan(
    inputs: list[Path],
    site: Path | None,
    settings: Path | None,
    assets: Path | None,
    model: Path | None = None,
    peers: bool = False,
) -> "Scan":
    from wardwatch.pipeline import scan
    from wardwatch.settings import load_settings

    trained = None
    if model:
        from wardwatch.learning.model import load_model

        trained = load_model(model)
    with reading_progress() as progress:
        if site:
            from wardwatch.site.scanning import scan_site

            return scan_site(open_site(site, settings, assets), inputs, model=trained, progress=progress)
        chosen = load_settings(settings) if settings else None
        return scan(
            inputs,
            settings=chosen,
            model=trained,
            assets=_read_assets(assets),
            peers=peers,
            progress=progress,
        )


def _read_assets(path: Path | None) -> "Assets | None":
    if path is None:
        return None
    from wardwatch.devices.asset_table import read_assets

    assets, warnings = read_assets(path)
    warn(warnings)
    return assets
