"""Works out from a text table's first lines where its rows start and how they are divided."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from wardwatch.errors import InputError
from wardwatch.readers.known import names_for_bare_rows
from wardwatch.readers.values import decimal_mark, looks_numeric

SEPARATORS = ",\t;|"
SAMPLE_ROWS = 200
MAX_LINE_CHARACTERS = 1 << 20
MAX_COLUMNS = 10_000
MAX_BLOCK_CELLS = 100_000_000  # ten times what a block of full rows can hold
# IoT-23 appends its two labels to each Zeek line with three spaces, not a tab.
LABEL_GAP = "   "

# Each separator is tried, and to the wrong ones a whole line is one field.
csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))


@dataclass(frozen=True)
class Layout:
    names: list[str]
    skip_lines: int
    separator: str
    quote: str | None = '"'
    comment: str | None = None
    nulls: tuple[str, ...] = ()
    decimal: str | None = "."
    other_separator: str | None = None


def check_size(columns: int, block_lines: int = 0) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"the table has {columns:,} columns; the limit is {MAX_COLUMNS:,}")
    if columns * block_lines > MAX_BLOCK_CELLS:
        raise InputError(f"the table has {columns:,} columns, but most of its rows have very few values")


def _zeek(lines: list[str]) -> Layout:
    declared = re.fullmatch(r"#separator \\x([0-7][0-9a-fA-F])", lines[0].strip())
    separator = chr(int(declared[1], 16)) if declared else "\t"
    header = dict(line.split(separator, 1) for line in lines if line.startswith("#") and separator in line)
    opening = next(number for number, line in enumerate(lines) if line.startswith("#"))
    if "#fields" not in header:
        raise InputError("the Zeek log has no #fields line")
    gap = LABEL_GAP if LABEL_GAP in header["#fields"] else None
    names = header["#fields"].replace(LABEL_GAP, separator).strip().split(separator)
    nulls = (header.get("#unset_field", "-"), header.get("#empty_field", "(empty)"))
    return Layout(names, opening, separator, quote=None, comment="#", nulls=nulls, other_separator=gap)


def _arff(lines: list[str]) -> Layout:
    names = []
    for number, line in enumerate(lines, 1):
        if declared := re.match(r"""\s*@attribute\s+(?:'([^']*)'|"([^"]*)"|([^\s{]+))""", line, re.I):
            names.append(declared[1] or declared[2] or declared[3] or "")
        elif line.strip().lower() == "@data" and names:
            rows = lines[number : number + SAMPLE_ROWS]
            if any(row.startswith("{") for row in rows):
                raise InputError("this is sparse ARFF; save it in the plain form, or as CSV")
            quote = '"' if sum(row.count('"') - row.count("'") for row in rows) > 0 else "'"
            return Layout(names, number, ",", quote=quote, comment="%", nulls=("?",))
    raise InputError("the ARFF file has no @attribute lines, or no @data line")


def _rows(lines: list[str], separator: str) -> list[tuple[int, list[str]]]:
    """The first rows that hold anything, each with the number of lines up to its end."""
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True)
    rows = []
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                rows.append((reader.line_num, cells))
            if len(rows) == SAMPLE_ROWS:
                break
    except csv.Error as error:
        raise InputError(f"line {reader.line_num} cannot be read as a row: {error}") from None
    return rows


def _fit(rows: list[tuple[int, list[str]]]) -> tuple[bool, int, int]:
    """How well a separator divides the rows: into columns, on many rows alike, into many columns."""
    width, count = max(Counter(len(cells) for _, cells in rows).items(), key=lambda pair: pair[::-1])
    return width > 1, count, width


def _is_data(row: list[str], below: list[list[str]]) -> bool:
    numbers = [cell for cell in row if looks_numeric(cell)]
    counted_columns = len(numbers) > 1 and numbers in (
        [str(first + step) for step in range(len(numbers))] for first in (0, 1)
    )
    usual = max((sum(map(looks_numeric, other)) for other in below[:20]), default=0)
    return 2 * len(numbers) > usual and not counted_columns


def _delimited(lines: list[str]) -> Layout:
    candidates = {mark: found for mark in SEPARATORS if (found := _rows(lines, mark))}
    if len(candidates) < len(SEPARATORS):
        raise InputError("the file is empty")
    separator = max(candidates, key=lambda mark: _fit(candidates[mark]))
    ends, rows = [end for end, _ in candidates[separator]], [row for _, row in candidates[separator]]
    filled = [sum(map(bool, row)) for row in rows]
    usual = sorted(filled)[len(filled) // 2]
    # Titles, export details and group names fill fewer cells than the header does.
    first = next(index for index, count in enumerate(filled) if count > 0.6 * usual)
    if _is_data(rows[first], rows[first + 1 :]):
        width = _fit(candidates[separator])[2]
        names = names_for_bare_rows(rows[first]) or [""] * width
        skip_lines = ends[first - 1] if first else 0
    else:
        for index in range(first + 1, min(first + 4, len(rows) - 1)):
            if any(map(looks_numeric, rows[index])):
                break
            if len(set(rows[index]) - {""}) > len(set(rows[first]) - {""}) + 1:
                first = index
        names, skip_lines = rows[first], ends[first]
    decimal = decimal_mark((cell for row in rows[first:] for cell in row), separator)
    return Layout(names, skip_lines, separator, decimal=decimal)


def find_layout(lines: list[str]) -> Layout:
    """The layout of a Zeek log, an ARFF file or a delimited table."""
    if any(line.startswith(("#separator", "#fields\t")) for line in lines[:10]):
        return _zeek(lines)
    opening = next((line.strip() for line in lines if line.strip() and not line.startswith("%")), "")
    return _arff(lines) if opening.lower().startswith("@relation") else _delimited(lines)
