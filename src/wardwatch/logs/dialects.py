"""Divides blocks of a log's text into cells. A line that cannot be divided becomes a row of nulls."""

import csv
import re
from collections.abc import Collection, Iterator
from typing import Protocol

import polars as pl

from wardwatch.logs.format import Format
from wardwatch.readers.layout import LABEL_GAP

_ZEEK_FIELDS = re.compile(rb"#fields(.)([^\r\n]*)")
_ZEEK_MARKS = {"unset_field": "-", "empty_field": "(empty)"}  # unless the header names others
_NFDUMP_SUMMARY = r"^(Summary|No match(ing|ed) flows|flows\Wbytes\Wpackets|\d+(\W\d+){5}\W*$)"
_GAPS = " \xa0\u202f'"  # between groups of digits
_BETWEEN_OBJECTS = re.compile(rb"\}[^{}\"]*\{")


class Dialect(Protocol):
    row_end: bytes

    def cells(self, block: bytes) -> Iterator[pl.DataFrame]:
        """With the format's names for the columns."""


def split_row(line: str, separator: str) -> list[str]:
    try:
        return [
            cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        ]
    except csv.Error:
        return []


def keys_in(json: bytes, followed_by: bytes = b"") -> list[str]:
    keys = re.findall(rb'"([\w.@]{1,40})"\s*:\s*' + followed_by, json)
    return [key.decode() for key in dict.fromkeys(keys)]


class ZeekText:
    """Logs that were joined with `cat` have a new header in the middle."""

    row_end = b"\n"

    def __init__(self, kind: type[Format], head: bytes) -> None:
        self._kind = kind
        self._fields = _ZEEK_FIELDS.search(head)
        self._nulls = [
            named[1].decode(errors="replace") if named else usual
            for name, usual in _ZEEK_MARKS.items()
            for named in [re.search(rb"#%b.([^\r\n]+)" % name.encode(), head)]
        ]

    def cells(self, block: bytes) -> Iterator[pl.DataFrame]:
        start = 0
        while (header := block.find(b"\n#fields", start)) >= 0:
            yield self._divide(block[start : header + 1])
            self._fields, start = _ZEEK_FIELDS.match(block, header + 1) or self._fields, header + 1
        yield self._divide(block[start:])

    def _divide(self, block: bytes) -> pl.DataFrame:
        assert self._fields
        if block.startswith(b"#fields"):
            self._fields = _ZEEK_FIELDS.match(block) or self._fields
        separator = self._fields[1].decode("ascii", "ignore") or "\t"
        names = self._fields[2].decode(errors="replace").split(separator)
        names[-1] = names[-1].split(LABEL_GAP)[0]
        cells = _read(block, names, self._kind, separator, None, zeeks_nulls=self._nulls)
        first = pl.col("first_cell").fill_null("").str.strip_chars(" \r\ufeff")
        if (
            cells["ts"].has_nulls() or cells["src_addr"].has_nulls()
        ):  # blank lines, and headers that were indented
            blank = (first == "") & pl.col("ts").is_null() & pl.col("src_addr").is_null()
            cells = cells.filter(~blank, ~first.str.starts_with("#"))
            if not self._kind.meanings(
                names
            ):  # as in loaded_scripts.log, whose rows are sound without a time
                cells = cells.with_columns(ts=pl.lit("0"))
        return cells.drop("first_cell")


class Delimited:
    """With a header, which may come again, as it does where files were joined."""

    def __init__(self, kind: type[Format], header: str, separator: str, row_end: bytes) -> None:
        self._kind, self._separator, self.row_end = kind, separator, row_end
        self._header, self._names = header.strip(), split_row(header, separator)

    def cells(self, block: bytes) -> Iterator[pl.DataFrame]:
        line = pl.col("line").str.strip_chars(" \r\ufeff")
        is_row = line.str.contains(r"\w") & (line != self._header) & ~line.str.contains(_NFDUMP_SUMMARY)
        lines = _lines(block.replace(self.row_end, b"\n")).filter(is_row).select(line)
        if lines.is_empty():
            return
        quoted = b'"' in block
        if quoted:  # a quote that is never closed must not swallow the rows below it
            balanced = pl.col("line").str.count_matches('"', literal=True) % 2 == 0
            tidy = pl.col("line").str.replace_all(f'({re.escape(self._separator)}) +"', '$1"')
            lines = lines.select(line=pl.when(balanced).then(tidy).otherwise(pl.lit("?")))
        try:
            cells = _read(_text(lines), self._names, self._kind, self._separator, '"')
        except pl.exceptions.ComputeError:
            cells = _read(_text(lines), self._names, self._kind, self._separator, None)
        text = pl.all().str.strip_chars(" \t\xa0")
        cells = cells.drop("first_cell").select(pl.when(~text.is_in(["", *_ZEEK_MARKS.values()])).then(text))
        if self._separator != ",":
            cells = cells.with_columns(_whole_numbers())
        decimal_commas = self._separator != "," and lines["line"].str.contains(r"\d,\d").any()
        if quoted or decimal_commas or lines["line"].str.contains(rf"\b\d{{1,3}}[{_GAPS}]\d{{3}}\b").any():
            cells = cells.with_columns(_plain_numbers(decimal_commas))
        yield cells


class JsonLines:
    row_end = b"\n"

    def __init__(self, kind: type[Format], head: bytes) -> None:
        """A key that the first rows lack may come later, in any of its spellings."""
        seen, quoted = kind.meanings(keys_in(head)), keys_in(head, followed_by=b'"')
        self._kind, self._left_out = kind, kind.unusual
        self._keys: dict[str, list[str]] = {}
        self._schema: dict[str, pl.DataType] = {}
        for meaning, others in kind.spellings.items():
            spellings = (others or meaning).split()
            keys = (
                [seen[meaning]]
                if meaning in seen
                else [*spellings, *(key.replace(".", "_") for key in spellings)]
            )
            # Numbers are not turned into text and back, which would take as long as all the rest.
            is_number = meaning in kind.numbers and meaning in seen and seen[meaning] not in quoted
            self._keys[meaning] = list(dict.fromkeys(keys))
            self._schema |= dict.fromkeys(
                keys, pl.Float64() if is_number else kind.nested.get(meaning, pl.String())
            )

    def cells(self, block: bytes) -> Iterator[pl.DataFrame]:
        cells = self._objects(block, self._left_out)
        if self._left_out and cells[self._kind.usual].has_nulls():
            self._left_out = ()
            cells = self._objects(block, ())
        yield cells

    def _objects(self, block: bytes, left_out: Collection[str]) -> pl.DataFrame:
        wanted = {meaning: keys for meaning, keys in self._keys.items() if meaning not in left_out}
        schema = {key: self._schema[key] for keys in wanted.values() for key in keys}
        try:
            cells = pl.read_ndjson(block, schema=schema, ignore_errors=True)
        except pl.exceptions.PolarsError:
            line = pl.col("line").str.strip_chars(" \t\r\ufeff")
            sound = line.str.starts_with("{") & line.str.json_path_match("$").is_not_null()
            lines = (
                _lines(block)
                .filter(line != "")
                .select(line=pl.when(sound).then(line).otherwise(pl.lit("{}")))
            )
            cells = pl.read_ndjson(_text(lines), schema=schema, ignore_errors=True)
        cells = cells.select(pl.coalesce(keys).alias(meaning) for meaning, keys in wanted.items()).rechunk()
        return cells.with_columns(pl.lit(None, pl.String).alias(meaning) for meaning in left_out)


class JsonArray(JsonLines):
    """Objects with no objects inside, however they are spread over lines."""

    row_end = b"}"

    def cells(self, block: bytes) -> Iterator[pl.DataFrame]:
        start = block.find(b"{")
        if start >= 0:
            objects = block[start:].translate(None, b"\r\n\t").rstrip(b" ],")
            yield from super().cells(_BETWEEN_OBJECTS.sub(b"}\n{", objects))


def _whole_numbers() -> pl.Expr:
    """In a port or a count, 40.275 can only be thousands, unless the whole column has three idle decimals."""
    text = pl.selectors.ends_with("_port", "_pkts", "packets", "bytes")
    is_grouped = text.str.contains(r"^[1-9]\d{0,2}([.,]\d{3})+$") & ~text.str.contains("[.,]000$").all()
    return pl.when(is_grouped).then(text.str.replace_all("[.,]", "")).otherwise(text)


def _plain_numbers(decimal_commas: bool) -> pl.Expr:
    """As a spreadsheet may have respelled them."""
    text = ~pl.selectors.ends_with("_addr", "_ip", "_name", "query", "answers")
    group = f"[{_GAPS}.]" if decimal_commas else f"[{_GAPS},]"
    is_grouped = text.str.contains(rf"^[1-9]\d{{0,2}}({group}\d{{3}})+([.,]\d*)?$")
    plain = pl.when(is_grouped).then(text.str.replace_all(group, "")).otherwise(text)
    return plain.str.replace(r"(\d),(\d)", "$1.$2") if decimal_commas else plain


def _lines(block: bytes) -> pl.DataFrame:
    return pl.read_lines(block.decode(errors="replace").encode()).rename(lambda _: "line")


def _text(lines: pl.DataFrame) -> bytes:
    text: bytes = lines["line"].str.join("\n").cast(pl.Binary).item()
    return text


def _read(
    block: bytes,
    names: list[str],
    kind: type[Format],
    separator: str,
    quote: str | None,
    zeeks_nulls: list[str] | None = None,
) -> pl.DataFrame:
    meanings, is_zeeks = kind.meanings(names), zeeks_nulls is not None
    columns = [
        pl.nth(names.index(meanings[meaning])).alias(meaning)
        if meaning in meanings
        else pl.lit(None, pl.String).alias(meaning)
        for meaning in kind.spellings
    ]
    # Zeek's own numbers need no tidying. A time may be a date, and the first cell tells what a line is.
    numbers = {
        names.index(meanings[name]) for name in kind.numbers if is_zeeks and name in meanings and name != "ts"
    } - {0}
    # Polars takes the number of columns from the first line, so one of the right width goes before the rows.
    cells = pl.scan_csv(
        separator.join("x" * len(names)).encode() + b"\n" + block + b"\n" * (not block.endswith(b"\n")),
        has_header=False,
        schema={str(place): pl.Float64 if place in numbers else pl.String for place in range(len(names))},
        ignore_errors=is_zeeks,
        separator=separator,
        quote_char=quote,
        comment_prefix="#",
        null_values=zeeks_nulls,
        truncate_ragged_lines=True,
        encoding="utf8-lossy",
    )
    return cells.select(*columns, first_cell=pl.nth(0)).collect(engine="in-memory").slice(1)
