"""Optional dependencies."""

import re
import shlex
import sys
from importlib.util import find_spec

from wardwatch.errors import InputError

_MODULES = {
    "cluster": ("distributed",),
    "console": ("fastapi", "uvicorn", "argon2", "itsdangerous", "limits", "python_multipart"),
    "postgres": ("psycopg",),
}


def require_extra(extra: str) -> None:
    if not all(map(find_spec, _MODULES[extra])):
        raise InputError(f"this needs the {extra} extra, wardwatch[{extra}]; {_how_to_install(extra)}")


def _how_to_install(extra: str) -> str:
    """By the extra's own packages, since the checkout or the wheel may be gone, and no index has Wardwatch."""
    from importlib.metadata import distributions

    needs = [line.partition(";") for own in distributions(name="wardwatch") for line in own.requires or ()]
    packages = {package.strip() for package, _, marker in needs if re.search(rf"extra == .{extra}\b", marker)}
    if not packages:
        return f"in the checkout, run: pip install '.[{extra}]'"
    installer = [sys.executable, "-m", "pip", "install"]
    if not find_spec("pip"):
        installer = ["uv", "pip", "install", "--python", sys.executable]
    return f"run: {shlex.join([*installer, *sorted(packages)])}"
