"""Finds columns by name, however a spreadsheet or a person respelled the name."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

from wardwatch.errors import InputError

NAMES_SHOWN = 8


def name_key(name: str) -> str:
    """What is left of a name without case, spaces and punctuation: `id.orig_h` gives `idorigh`."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold()) or name


def listed(names: Sequence[object]) -> str:
    """The first few names, for a message."""
    shown = ", ".join(f"'{name}'" for name in names[:NAMES_SHOWN])
    return shown + (f" and {len(names) - NAMES_SHOWN} more" if len(names) > NAMES_SHOWN else "")


def find_column(name: str, columns: Sequence[str]) -> str | None:
    """The column spelled `name`, or else the one column that differs only in case or punctuation."""
    if name in columns:
        return name
    alike = [column for column in columns if name_key(column) == name_key(name)]
    if len(alike) > 1:
        raise InputError(f"'{name}' could mean any of the columns {listed(alike)}; spell it exactly")
    return alike[0] if alike else None


def require_columns(names: Sequence[str], columns: Sequence[str]) -> list[str]:
    """The table's own spelling of each name."""
    present = set(columns)
    others = list(present.difference(names))
    found = [name if name in present else find_column(name, others) for name in names]
    missing = [name for name, column in zip(names, found, strict=True) if column is None]
    if missing:
        raise InputError(f"the table has no column{'s' * (len(missing) > 1)} {listed(missing)}")
    return [column for column in found if column is not None]


def columns_by_meaning(
    columns: Sequence[str], spellings: Mapping[str, Sequence[str]], *, first_wins: bool = False
) -> dict[str, str]:
    """The column for each meaning that has one. Spellings are name keys, the best first."""
    found = {}
    for meaning, keys in spellings.items():
        names = [column for key in keys for column in columns if name_key(column) == key]
        if len(names) > 1 and not first_wins and name_key(names[0]) != keys[0]:
            raise InputError(f"any of the columns {listed(names)} could be the {meaning}; keep one")
        if names:
            found[meaning] = names[0]
    return found
