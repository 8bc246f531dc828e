"""Runs a scan with or without a site, for the commands that need one."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from wardwatch.cli.cluster_option import on_cluster
from wardwatch.cli.progress import reading_progress, warn

if TYPE_CHECKING:
    from wardwatch.devices.assets import Assets
    from wardwatch.flows.source import Source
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


@contextmanager
def reading(inputs: list[Path], address: str | None) -> Iterator["Source"]:
    """The inputs, to be read here or on a cluster, with a progress bar."""
    from wardwatch.sources import open_source

    with on_cluster(address) as cluster, reading_progress() as progress:
        yield cluster.source(inputs, progress) if cluster else open_source(inputs, progress)


def run_scan(
    inputs: list[Path],
    site: Path | None,
    settings: Path | None,
    assets: Path | None,
    model: Path | None = None,
    peers: bool = False,
    cluster: str | None = None,
) -> "Scan":
    from wardwatch.pipeline import scan
    from wardwatch.settings import load_settings

    trained = None
    if model:
        from wardwatch.learning.model import load_model

        trained = load_model(model)
    with reading(inputs, cluster) as source:
        if site:
            from wardwatch.site.scanning import scan_site

            return scan_site(open_site(site, settings, assets), source, model=trained)
        chosen = load_settings(settings) if settings else None
        return scan(source, settings=chosen, model=trained, assets=_read_assets(assets), peers=peers)


def _read_assets(path: Path | None) -> "Assets | None":
    if path is None:
        return None
    from wardwatch.devices.asset_table import read_assets

    assets, warnings = read_assets(path)
    warn(warnings)
    return assets
