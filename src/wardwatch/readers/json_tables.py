"""JSON Lines, or one JSON array of objects, as cells of text. Nested objects become columns such as `id.orig_h`."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import polars as pl

from wardwatch.errors import InputError
from wardwatch.readers.layout import check_size

MAX_DEPTH = 16  # Polars takes minutes and gigabytes for a few hundred levels
MAX_ARRAY_CHARACTERS = 64 << 20
_STRING = r'"(?:[^"\\]|\\.)*"'


def _check_shape(block: str) -> None:
    lines = pl.Series([block]).str.split("\n").explode(empty_as_null=False)
    keys = lines.str.extract_all(rf"{_STRING}\s*:").explode(empty_as_null=False).drop_nulls()
    check_size(keys.n_unique(), len(lines))
    crowded = lines.filter(lines.str.count_matches(r"[\[{]") > MAX_DEPTH)
    brackets = crowded.str.replace_all(rf'{_STRING}|[^\[\]{{}}"]+', "")
    for _ in range(MAX_DEPTH):  # each round takes away the innermost level
        brackets = brackets.str.replace_all(r"\[\]|\{\}", "")
    if brackets.str.contains(r"\[\]|\{\}").any():
        raise InputError(f"the JSON is nested deeper than the limit of {MAX_DEPTH} levels")


def _as_lines(text: str, lines_before: int) -> str:
    """Regular JSON Lines from one object or an array of them. Python writes NaN and Infinity, which JSON lacks."""
    try:
        value: Any = json.loads(text, parse_constant=str, parse_int=str, parse_float=str)
    except json.JSONDecodeError as error:
        raise InputError(f"line {lines_before + error.lineno} is not valid JSON: {error.msg}") from None
    except RecursionError:
        raise InputError(f"the JSON is nested deeper than the limit of {MAX_DEPTH} levels") from None
    rows = value if isinstance(value, list) else [value]
    if not rows or not all(isinstance(row, dict) for row in rows):
        raise InputError(f"the JSON from line {lines_before + 1} has no objects to take as rows")
    return "\n".join(map(json.dumps, rows))


def _cells(block: str) -> pl.DataFrame:
    _check_shape(block)
    frame = pl.read_ndjson(block.encode(), infer_schema_length=None)
    while nested := [name for name, dtype in frame.schema.items() if dtype == pl.Struct]:
        frame = frame.unnest(nested, separator=".")
    lists = pl.selectors.list().cast(pl.List(pl.String), strict=False).list.join(",")
    return frame.with_columns(lists).cast(pl.String)


def cells_of_lines(blocks: Iterable[str]) -> Iterator[pl.DataFrame]:
    lines_before = 0
    for block in blocks:
        try:
            yield _cells(block)
        except pl.exceptions.PolarsError:
            lines = enumerate(block.split("\n"), lines_before)
            yield _cells("\n".join(_as_lines(line, number) for number, line in lines if line.strip()))
        lines_before += block.count("\n")


def cells_of_array(text: str) -> pl.DataFrame:
    if len(text) > MAX_ARRAY_CHARACTERS:
        raise InputError(f"a JSON array has at most {MAX_ARRAY_CHARACTERS >> 20} MB; save it as JSON Lines")
    return _cells(_as_lines(text, 0))
