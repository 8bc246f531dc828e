"""Keeps text from traffic or users plain text wherever it is shown, and spells times."""

from datetime import datetime, timedelta


def printable(text: str) -> str:
    """Spell out control characters, so that the text cannot drive a terminal or forge a line."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def rfc3339(nanoseconds: int) -> str:
    moment = datetime(1970, 1, 1) + timedelta(microseconds=nanoseconds // 1000)
    return f"{moment.isoformat(timespec='microseconds')}Z"
