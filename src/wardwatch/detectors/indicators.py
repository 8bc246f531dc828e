"""Reads lists of bad addresses, networks and domains, as feeds publish them and as people keep them."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from ipaddress import ip_address, ip_network
from pathlib import Path

import polars as pl

from wardwatch.addresses import Network, address_number, address_range
from wardwatch.errors import InputError

MAX_LIST_BYTES = 64 << 20
_REMARK = re.compile(r"\s(#|;|//).*")
_SINKHOLE = re.compile(r"^\s*(0\.0\.0\.0|127\.0\.0\.1|::1?|255\.255\.255\.255)\s+(?=\w)")  # of a hosts file
_DEFANGED = re.compile(r"[\[({]([.:])[\])}]|[\[(]dot[\])]")
_HOST = re.compile(
    r"[a-z]+://(?:[^/@]*@)?(?P<url>\[[^]]*\]|[^/:?#]*).*|\[(?P<ipv6>.*)\](?::\d+)?|(?P<ported>[^:/]*):\d+(?:/.*)?"
    r"|(?:\|\||\*?\.)?(?P<name>[^/^]*[^\d/^:.])\.?(?:[/^].*)?"
)
_DOMAIN = re.compile(r"([\w-]{1,63}\.)+([a-z]{2,63}|xn--[a-z\d-]+)")
_LEADING_ZEROS = re.compile(r"\b0+(?=\d)")
_Range = tuple[int, int]


class Indicators:
    def __init__(self, paths: Sequence[Path], own: Sequence[Network] = ()) -> None:
        """A range that takes in a whole network of our `own` is left out: feeds for firewalls list the private ones."""
        spans = [address_range(network) for network in own if network.num_addresses > 1]
        ranges: list[tuple[int, int, str]] = []
        self._domains: dict[str, str] = {}
        for path in paths:
            for entry in _entries(path):
                if isinstance(entry, str):
                    self._domains.setdefault(entry, path.name)
                elif not any(entry[0] <= span[0] and span[-1] <= entry[1] for span in spans):
                    ranges.append((*entry, path.name))
        table = pl.DataFrame(ranges, {"low": pl.UInt128, "high": pl.UInt128, "list": pl.String}, orient="row")
        # Of the ranges that start at or before an address, the one that reaches furthest holds it if any does.
        self._ranges = table.sort("low", "high").filter(pl.col("high") == pl.col("high").cum_max())
        self._names = (
            pl.DataFrame(list(self._domains.items()), {"entry": pl.String, "list": pl.String}, orient="row")
            .with_columns(key=pl.col("entry").hash())
            .sort("key")
        )
        self._most_labels = max((domain.count(".") + 1 for domain in self._domains), default=0)

    def list_of_addresses(self, addresses: pl.Series) -> pl.Series:
        """The name of the list that has each, or null."""
        if self._ranges.is_empty() or addresses.is_empty():
            return pl.repeat(None, len(addresses), dtype=pl.String, eager=True)
        places = self._ranges["low"].search_sorted(addresses, "right").cast(pl.Int64) - 1
        nearest = self._ranges[places.clip(0)]
        return nearest["list"].set((places < 0) | (nearest["high"] < addresses), None)

    def listed_names(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows whose `text` is a listed domain or lies under one, with that `entry` and its `list`."""
        if not self._domains or rows.is_empty():
            return rows.clear().with_columns(entry=pl.lit(""), list=pl.lit(""))
        labels = rows["text"].str.split(".")
        found = pl.repeat(None, rows.height, dtype=pl.UInt32, eager=True)
        for count in range(2, self._most_labels + 1):
            suffixes = labels.list.tail(count).list.join(".")
            places = self._names["key"].search_sorted(suffixes.hash()).clip(0, self._names.height - 1)
            found = found.fill_null(places.set(self._names["entry"].gather(places) != suffixes, None))
        return rows.filter(found.is_not_null()).hstack(self._names[found.drop_nulls()].drop("key"))


def _entries(path: Path) -> Iterator[_Range | str]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_LIST_BYTES + 1)
        if len(content) > MAX_LIST_BYTES:
            raise InputError(f"the list {path} is larger than the limit of {MAX_LIST_BYTES >> 20} MB")
    except OSError as error:
        raise InputError(f"cannot read the list {path}: {error.strerror}") from None
    if b"\0" in content[:1024]:
        raise InputError(f"the list {path} is not UTF-8 text; save it as plain text or CSV UTF-8")
    lines = [line for text in content.decode("utf-8-sig", "replace").splitlines() if (line := _bare(text))]
    unread, entries = [], 0
    for line in lines:
        found = _entries_in(line)
        yield from found
        entries += len(found)
        if not found and re.search(r"(?<![\w.:])\d+\.\d+\.\d+\.\d+", line):
            unread.append(line)
    if unread or (lines and not entries):
        raise InputError(f"the list {path}: '{(unread or lines)[0][:60]}' is no address, network or domain")


def _bare(line: str) -> str:
    if re.match(r"\s*(#|;|//|!)", line):
        return ""
    line = _DEFANGED.sub(lambda mark: mark[1] or ".", _REMARK.sub("", line).lower())
    return _SINKHOLE.sub("", line).strip(" \t,;")


def _entries_in(line: str) -> list[_Range | str]:
    """A row's first address or domain; later columns describe it, and may name whoever reported it."""
    line = re.sub(r"(?<=\d)\s*-\s*(?=\d+\.\d+\.\d+\.\d+)", "-", line)
    cells = next(csv.reader([re.sub(r"[\t;]|(?<!\|)\|(?!\|)", ",", line[:10_000])], skipinitialspace=True))
    words = [word.strip("\"'") for cell in cells for word in cell.split()[:1]]
    every_word = re.split(r"[\s,;]+", line)
    entries = [entry for word in every_word if (entry := _entry(word))]
    if len(entries) == len(every_word):  # several on one line, and nothing else
        return entries
    return next(([entry] for word in words if (entry := _entry(word))), [])


def _entry(word: str) -> _Range | str | None:
    if (numbers := _addresses(word)) or not (parts := _HOST.fullmatch(word)):
        return numbers
    host = (parts[parts.lastgroup or 0] or "").strip("[].")
    with suppress(UnicodeError):
        host = host if host.isascii() else host.encode("idna").decode()
    return _addresses(host) or (
        host if _DOMAIN.fullmatch(host) and not host.endswith(".localdomain") else None
    )


def _addresses(word: str) -> _Range | None:
    if ":" not in word and not word[:1].isdigit():
        return None
    word = word if ":" in word else _LEADING_ZEROS.sub("", word)
    with suppress(ValueError):
        if "/" in word:
            span = address_range(ip_network(word, strict=False))
            return span[0], span[-1]
        numbers = [address_number(ip_address(end)) for end in word.split("-", 1)]
        return min(numbers), max(numbers)
    return None
