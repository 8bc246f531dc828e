"""Keeps a site's files readable by their owner only."""

import stat
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

_OWN_NAMES = ("site.toml", "store.db*", "baseline-*", "model-*", "sensor-*")
_OTHERS = stat.S_IRWXG | stat.S_IRWXO


def keep_private(folder: Path) -> None:
    """Wardwatch makes its files private; this mends those that were made by hand, copied or restored.

    A folder that holds other things too, such as a home folder or /tmp, is not the site's to close.
    """
    entries = list(folder.iterdir())
    own = [path for path in entries if any(fnmatch(path.name, name) for name in _OWN_NAMES)]
    shared = len(own) < len(entries) or folder.stat().st_mode & stat.S_ISVTX
    for path in own if shared else (folder.resolve(), *own):
        with suppress(OSError):  # gone by now, someone else's, or on a read-only disk
            mode = path.lstat().st_mode
            if mode & _OTHERS and not stat.S_ISLNK(mode):
                path.chmod(stat.S_IMODE(mode) & ~_OTHERS)
