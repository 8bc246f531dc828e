"""Optional dependencies."""

import shlex
import sys
from importlib.util import find_spec

from wardwatch.errors import InputError

_MODULES = {
    "cluster": ("distributed",),
    "console": ("fastapi", "uvicorn", "argon2"),
    "postgres": ("psycopg",),
}


def require_extra(extra: str) -> None:
    if not all(map(find_spec, _MODULES[extra])):
        raise InputError(f"this needs the {extra} extra; install it with: {_install_command(extra)}")


def _install_command(extra: str) -> str:
    """It names the extra's own packages, since the checkout or the wheel may be gone, and no index has Wardwatch."""
    from importlib.metadata import requires

    listed = (line.partition(";") for line in requires("wardwatch") or ())
    packages = [
        package.strip()
        for package, _, marker in listed
        if marker.replace('"', "'").strip() == f"extra == '{extra}'"
    ]
    pip = (
        [sys.executable, "-m", "pip", "install"]
        if find_spec("pip")
        else ["uv", "pip", "install", "--python", sys.executable]
    )
    return shlex.join([*pip, *packages])
