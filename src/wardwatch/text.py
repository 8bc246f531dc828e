"""Keeps text from traffic or users plain text wherever it is shown, and spells times."""

from datetime import datetime, timedelta
from typing import Any

# A spreadsheet runs a cell that starts like this as a formula, unless it is a plain number.
FORMULA = r"^([=@\t\r]|[-+].*[^\d.])"


def printable(text: str) -> str:
    """Spell out control characters, so that the text cannot drive a terminal or forge a line."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text.replace("\xa0", " "))


def rfc3339(nanoseconds: int) -> str:
    moment = datetime(1970, 1, 1) + timedelta(microseconds=nanoseconds // 1000)
    return f"{moment.isoformat(timespec='microseconds')}Z"


def with_times(fields: dict[str, Any]) -> dict[str, Any]:
    """The fields, with `first_seen` and `last_seen` spelled out."""
    times = {name: fields[name] for name in ("first_seen", "last_seen")}
    return fields | {name: None if time is None else rfc3339(time) for name, time in times.items()}
