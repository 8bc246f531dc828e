"""Keeps text from traffic or users plain text wherever it is shown."""


def printable(text: str) -> str:
    """Spell out control characters, so that the text cannot drive a terminal or forge a line."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
