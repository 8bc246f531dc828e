"""The text by which incidents and devices are searched."""

from collections.abc import Iterable
from ipaddress import ip_address

from sqlalchemy import Column, ColumnElement

from wardwatch.errors import InputError
from wardwatch.text import printable

_MAX_BYTES = 2200  # an entry in one of PostgreSQL's indexes holds 2,704
MAX_TERMS, MAX_SEARCH = 10, 500


def words_of(parts: Iterable[str | None]) -> str:
    """Each different word once, between spaces."""
    words = dict.fromkeys(storable(" ".join(filter(None, parts))).casefold().split())
    return f" {' '.join(words).encode()[:_MAX_BYTES].decode(errors='ignore')} "


def storable(text: str) -> str:
    """PostgreSQL refuses a NUL in text, and SQLite half a surrogate pair."""
    return text if text.isprintable() else printable(text)


def terms_of(search: str) -> list[str]:
    """An address must match whole, or 10.0.0.1 would also find 10.0.0.12."""
    terms = list(dict.fromkeys(map(storable, search.casefold().split())))
    if len(search) > MAX_SEARCH or len(terms) > MAX_TERMS:
        raise InputError(f"a search has at most {MAX_TERMS} words and {MAX_SEARCH} characters")
    return list(map(_whole_if_address, terms))


def is_address(term: str) -> bool:
    return term.startswith(" ")


def has_term(words: Column[str], term: str) -> ColumnElement[bool]:
    escaped = term.replace("/", "//").replace("%", "/%").replace("_", "/_")
    return words.like(f"%{escaped}%", escape="/")


def _whole_if_address(term: str) -> str:
    try:
        return f" {ip_address(term)} "
    except ValueError:
        return term
