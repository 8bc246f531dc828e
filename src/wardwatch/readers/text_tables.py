"""Reads CSV, TSV, ARFF, Zeek logs and JSON, a block of text at a time."""

import csv
import io
import itertools
import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import TextIO

import polars as pl

from wardwatch.errors import InputError
from wardwatch.readers.json_tables import MAX_ARRAY_CHARACTERS, cells_of_array, cells_of_lines
from wardwatch.readers.known import label_like
from wardwatch.readers.layout import MAX_COLUMNS, MAX_LINE_CHARACTERS, Layout, check_size, find_layout
from wardwatch.readers.values import MISSING, looks_numeric, trimmed, typed

log = logging.getLogger(__name__)

BLOCK_CHARACTERS = 8 << 20
HEAD_LINES = MAX_COLUMNS + 500  # ARFF names one column a line
FOOTER = re.compile(r"(?i)(grand )?(totals?|sum)\s*:?|`{3}")
FENCED = re.compile(r'(?:[^"\n]*\n){0,10}? *(`{3}|~{3})[`~]* *\w* *\n(?P<table>(?s:.*?)\n) *\1[`~]* *(\n|$)')
INFINITY = re.compile(r"(?i)[-+]?(inf(inity)?|∞)")
PADDING = " \t\ufeff"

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
    repeats: dict[str, Iterator[int]] = defaultdict(lambda: itertools.count(1))
    for position, name in enumerate(trimmed(pl.Series(names, dtype=pl.String)), 1):
        stem = name or f"column_{position}"
        spellings = itertools.chain([stem], (f"{stem}.{repeat}" for repeat in repeats[stem]))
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
            blank = len(row) < 2 and not "".join(row).strip()
            if not (blank or (layout.comment and row[0].startswith(layout.comment))):
                if any(cell.strip() for cell in row[width:]):
                    raise InputError(f"line {line} has {len(row)} values, but the table has {width} columns")
                writer.writerow((row + [""] * width)[:width])
            line = lines_before + rows.line_num + 1
    except csv.Error as error:
        raise InputError(f"the quotes on line {line} do not pair up ({error})") from None
    return out.getvalue().encode()


def _without_blank_lines(block: str, layout: Layout) -> str:
    """The parser would read a blank line as it does a record of only separators."""
    blank = rf"\n[\n{PADDING.replace(layout.separator, '')}]*(?=\n)"
    block = f"\n{block}" if block.endswith("\n") else f"\n{block}\n"
    if not re.search(blank, block):
        return block[1:]
    quote, separator = layout.quote, re.escape(layout.separator)
    quoted = rf"(?<=[\n{separator}]) *(?:{quote}[^{quote}]*{quote})+" if quote else "(?!)"
    return re.sub(f"({quoted})|{blank}", r"\1", block)[1:]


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

    filled = _without_blank_lines(block, layout)
    check_size(len(names), filled.count("\n"))
    try:
        return parse(filled.encode())
    except pl.exceptions.PolarsError:
        return parse(_repaired(block, layout, lines_before))


def _rows_equal_to(cells: pl.DataFrame, row: list[str]) -> pl.Series:
    def matches(index: int) -> pl.Expr:
        return pl.nth(index).fill_null("").str.strip_chars(PADDING) == row[index]

    first = cells.select(matches(0)).to_series()
    return (
        cells.select(pl.all_horizontal(map(matches, range(len(row))))).to_series() if first.any() else first
    )


def _filled(cells: pl.DataFrame) -> pl.Series:
    """The numbers of the rows that hold anything."""
    return (~_rows_equal_to(cells, [""] * cells.width)).arg_true()


def _without_empty_end(cells: pl.DataFrame) -> pl.DataFrame:
    filled = _filled(cells)
    return cells.head(filled[-1] + 1 if len(filled) else 0)


def _could_be_unit(cell: str) -> bool:
    return bool(cell) and not (re.match(MISSING, cell) or INFINITY.fullmatch(cell))


def _without_units(cells: pl.DataFrame) -> pl.DataFrame:
    """Drop a first row that has only words where the next rows have numbers."""
    filled = _filled(cells).head(3)
    if len(filled) < 3:
        return cells
    rows = [[(cell or "").strip() for cell in row] for row in cells[filled].rows()]
    units = [
        cell
        for cell, *below in zip(*rows, strict=True)
        if all(map(looks_numeric, below)) and _could_be_unit(cell)
    ]
    if any(map(looks_numeric, rows[0])) or len(units) < 2:
        return cells
    log.warning("left out the row under the header, which holds units such as %r", units[0][:40])
    return cells.slice(filled[0] + 1)


def _without_footer(cells: pl.DataFrame) -> pl.DataFrame:
    """Drop a last row whose first word is a total's, and is in no row above."""
    for name, cell in cells.row(-1, named=True).items() if cells.height > 1 else ():
        if cell and not looks_numeric(cell.strip()):
            if FOOTER.fullmatch(cell.strip()) and (cells[name] == cell).sum() == 1:
                log.warning("left out the last row, which is marked %r", cell)
                return _without_empty_end(cells.head(-1))
            break
    return cells


def _with_types(cells: pl.DataFrame, decimal: str | None, keeps_text: KeepsText) -> pl.DataFrame:
    labels = label_like(cells.columns)  # among labels, a word is never a stray
    return pl.DataFrame(
        [trimmed(c) if c.name in labels or keeps_text(c.name) else typed(c, decimal) for c in cells]
    )


def _row_batches(head: str, text: TextIO, keeps_text: KeepsText, keep_empty: bool) -> Iterator[pl.DataFrame]:
    layout = find_layout(head.split("\n", HEAD_LINES)[:HEAD_LINES])
    check_size(len(layout.names))
    names, lines = _distinct(layout.names), layout.skip_lines
    block = "".join(head.split("\n", lines)[lines:])
    waiting = 0  # empty records, which count as rows only if data follows
    while True:
        block += _closing_quote(block, text, layout.quote)
        cells = _cells(block, layout, names, lines)
        if any(layout.names):
            cells = cells.filter(~_rows_equal_to(cells, layout.names))
        if lines == layout.skip_lines:
            cells = _without_units(cells)
        if keep_empty:
            records = pl.concat([cells.clear(waiting), cells])
            cells = _without_empty_end(records)
            waiting = records.height - cells.height
        else:
            cells = cells.filter(~_rows_equal_to(cells, [""] * cells.width))
        lines += block.count("\n")
        block = next(_blocks(text), "")
        yield _with_types(cells if block else _without_footer(cells), layout.decimal, keeps_text)
        if not block:
            return


def text_batches(text: TextIO, keeps_text: KeepsText, keep_empty: bool = False) -> Iterator[pl.DataFrame]:
    head = text.read(BLOCK_CHARACTERS)
    if re.match(r"\s*\[\s*\{", head):  # an array may be all on one line
        return iter([_with_types(cells_of_array(head + text.read(MAX_ARRAY_CHARACTERS)), ".", keeps_text)])
    head += _next_line(text)
    if not head.strip():
        raise InputError("the file is empty")
    if head[:4096].count("\0") > len(head[:4096]) / 50 or head[:4096].count("\ufffd") > 400:
        raise InputError("this is not a table in UTF-8 text or Parquet; save it as CSV UTF-8")
    if len(head) < BLOCK_CHARACTERS and (fenced := FENCED.match(head)):
        head = "\n" * head.count("\n", 0, fenced.start("table")) + fenced["table"]  # lines keep their numbers
    if head.lstrip().startswith("{"):
        blocks = itertools.chain([head], _blocks(text))
        return (_with_types(cells, ".", keeps_text) for cells in cells_of_lines(blocks))
    return _row_batches(head, text, keeps_text, keep_empty)
