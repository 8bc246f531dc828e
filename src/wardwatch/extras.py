"""Optional dependencies."""

from importlib.util import find_spec

from wardwatch.errors import InputError

_MODULES = {
    "cluster": ("distributed",),
    "console": ("fastapi", "uvicorn", "argon2"),
    "postgres": ("psycopg",),
}


def require_extra(extra: str) -> None:
    if not all(map(find_spec, _MODULES[extra])):
        raise InputError(f"this needs the {extra} extra; in the checkout, run: pip install '.[{extra}]'")
