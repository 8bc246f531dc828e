"""Reads CSV, TSV, ARFF, Zeek logs and JSON Lines, a block of text at a time."""

import csv
import io
import itertools
import logging
import re
from collections.abc import Callable, Iterator
from typing import TextIO

import polars as pl

from wardwatch.errors import InputError
from wardwatch.readers.layout import Layout, find_layout
from wardwatch.readers.values import looks_numeric, trimmed, typed

log = logging.getLogger(__name__)

BLOCK_CHARACTERS = 8 << 20
MAX_LINE_CHARACTERS = 1 << 20
MAX_COLUMNS = 10_000
HEAD_LINES = MAX_COLUMNS + 500  # ARFF names one column a line
FOOTER = re.compile(r"(?i)(grand )?(totals?|sum)\s*:?|`{3}")

KeepsText = Callable[[str], bool]


def _next_line(text: TextIO) -> str:
    line = text.readline(MAX_LINE_CHARACTERS)
    if len(line) == MAX_LINE_CHARACTERS:
        raise InputError(f"a line is longer than the limit of {MAX_LINE_CHARACTERS:,} characters")
    return line


def _blocks(text: TextIO) -> Iterator[str]:
    while block := text.read(BLOCK_CHARACTERS):
        yield block + _next_line(text)


def _closing_quote(block: str, text: TextIO, quote: str | None) -> str:
    """The further lines that close a quoted value which the block ends inside."""
    rest = ""
    if quote and block.count(quote) % 2:
        while len(rest) < MAX_LINE_CHARACTERS and (line := _next_line(text)):
            rest += line
            if line.count(quote) % 2:
                break
    return rest


def _distinct(names: list[str]) -> list[str]:
    """Names for unnamed columns, and the suffixes that pandas would give repeated ones."""
    distinct: dict[str, None] = {}
    for position, name in enumerate(trimmed(pl.Series(names, dtype=pl.String)), 1):
        stem = name or f"column_{position}"
        spellings = itertools.chain([stem], (f"{stem}.{repeat}" for repeat in itertools.count(1)))
        distinct[next(spelling for spelling in spellings if spelling not in distinct)] = None
    return list(distinct)


def _repaired(block: str, layout: Layout, lines_before: int) -> bytes:
    """The block with even rows and regular quoting; or the error that names its first bad line."""
    width, out = len(layout.names), io.StringIO()
    quoting = csv.QUOTE_MINIMAL if layout.quote else csv.QUOTE_NONE
    dialect = {"delimiter": layout.separator, "quotechar": layout.quote, "quoting": quoting}
    rows = csv.reader(io.StringIO(block), skipinitialspace=True, strict=True, **dialect)  # type: ignore[arg-type]
    writer = csv.writer(out, lineterminator="\n", **dialect)  # type: ignore[arg-type]
    line = lines_before + 1
    try:
        for row in rows:
            if not (row and layout.comment and row[0].startswith(layout.comment)):
                if any(cell.strip() for cell in row[width:]):
                    raise InputError(f"line {line} has {len(row)} values, but the table has {width} columns")
                writer.writerow((row + [""] * width)[:width])
            line = lines_before + rows.line_num + 1
    except csv.Error as error:
        raise InputError(f"the quotes on line {line} do not pair up ({error})") from None
    return out.getvalue().encode()


def _cells(block: str, layout: Layout, names: list[str], lines_before: int) -> pl.DataFrame:
    if layout.other_separator:
        block = block.replace(layout.other_separator, layout.separator)

    def parse(data: bytes) -> pl.DataFrame:
        return pl.read_csv(
            data,
            has_header=False,
            schema=dict.fromkeys(names, pl.String),
            separator=layout.separator,
            quote_char=layout.quote,
            comment_prefix=layout.comment,
            null_values=list(layout.nulls) or None,
            raise_if_empty=False,
        )

    try:
        return parse(block.lstrip("\n").encode())
    except pl.exceptions.PolarsError:
        return parse(_repaired(block, layout, lines_before))


def _without_filler(cells: pl.DataFrame, header: list[str]) -> pl.DataFrame:
    """Drop empty rows and repeats of the header."""
    first = pl.nth(0).fill_null("").str.strip_chars(" \t\ufeff")
    if not cells.select(first.is_in(["", header[0]]).any()).item():
        return cells
    values = [pl.nth(index).fill_null("").str.strip_chars(" \t\ufeff") for index in range(cells.width)]
    empty = pl.all_horizontal(value == "" for value in values)
    repeat = pl.all_horizontal(value == name for value, name in zip(values, header, strict=True))
    return cells.filter(~empty & ~repeat)


def _without_units(cells: pl.DataFrame) -> pl.DataFrame:
    """Drop a first row that has only words where the next rows have numbers."""
    if cells.height < 3:
        return cells
    numeric = [[looks_numeric((cell or "").strip()) for cell in row] for row in cells.head(3).rows()]
    above = [cell for cell, *below in zip(cells.row(0), *numeric[1:], strict=True) if all(below) and cell]
    if any(numeric[0]) or len(above) < 2:
        return cells
    log.warning("left out the row under the header, which holds units such as %r", above[0][:40])
    return cells.slice(1)


def _without_footer(cells: pl.DataFrame) -> pl.DataFrame:
    """Drop a last row whose first word is a total's, and is in no row above."""
    for name, cell in cells.row(-1, named=True).items() if cells.height > 1 else ():
        if cell and not looks_numeric(cell.strip()):
            if FOOTER.fullmatch(cell.strip()) and (cells[name] == cell).sum() == 1:
                log.warning("left out the last row, which is marked %r", cell)
                return cells.head(-1)
            break
    return cells


def _with_types(cells: pl.DataFrame, decimal: str | None, keeps_text: KeepsText) -> pl.DataFrame:
    return pl.DataFrame([trimmed(c) if keeps_text(c.name) else typed(c, decimal) for c in cells])


def _json_cells(block: str) -> pl.DataFrame:
    frame = pl.read_ndjson(block.encode(), infer_schema_length=None)
    while nested := [name for name, dtype in frame.schema.items() if dtype == pl.Struct]:
        frame = frame.unnest(nested, separator=".")
    lists = pl.selectors.list().cast(pl.List(pl.String), strict=False).list.join(",")
    return frame.with_columns(lists).cast(pl.String)


def _row_batches(head: str, text: TextIO, keeps_text: KeepsText) -> Iterator[pl.DataFrame]:
    layout = find_layout(head.split("\n", HEAD_LINES)[:HEAD_LINES])
    if len(layout.names) > MAX_COLUMNS:
        raise InputError(f"the table has {len(layout.names):,} columns; the limit is {MAX_COLUMNS:,}")
    names, lines = _distinct(layout.names), layout.skip_lines
    block = "".join(head.split("\n", lines)[lines:])
    while True:
        block += _closing_quote(block, text, layout.quote)
        cells = _without_filler(_cells(block, layout, names, lines), layout.names)
        if lines == layout.skip_lines:
            cells = _without_units(cells)
        lines += block.count("\n")
        block = next(_blocks(text), "")
        yield _with_types(cells if block else _without_footer(cells), layout.decimal, keeps_text)
        if not block:
            return


def text_batches(text: TextIO, keeps_text: KeepsText) -> Iterator[pl.DataFrame]:
    blocks = _blocks(text)
    head = next(blocks, "")
    if not head.strip():
        raise InputError("the file is empty")
    if head[:4096].count("\0") > len(head[:4096]) / 50 or head[:4096].count("\ufffd") > 400:
        raise InputError("this is not a table in UTF-8 text or Parquet; save it as CSV UTF-8")
    if head.lstrip().startswith("{"):
        return (_with_types(_json_cells(block), ".", keeps_text) for block in itertools.chain([head], blocks))
    return _row_batches(head, text, keeps_text)
