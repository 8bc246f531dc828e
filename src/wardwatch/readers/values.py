"""Gives a column of text its type: whole numbers, numbers, truth values or text."""

import logging
import re
from collections.abc import Iterable

import polars as pl

from wardwatch.errors import InputError

log = logging.getLogger(__name__)

MISSING = r"(?i)^(-+|\?|–|—|n/?a|nan|null|none|nil|missing|\(empty\)|#[a-z0-9/]+[!?]?)$"  # noqa: RUF001
TRUTH = {"true": True, "false": False, "t": True, "f": False}
# 1,234 is a thousand or a little over one, depending on who wrote it.
EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
WITH_POINT = re.compile(r"[-+]?(\d*|\d{1,3}(,\d{3})+)\.\d+([eE][-+]?\d+)?|[1-9]\d{0,2}(,\d{3}){2,}")
WITH_COMMA = re.compile(r"[-+]?(\d+|\d{1,3}(\.\d{3})+),\d+([eE][-+]?\d+)?")


def looks_numeric(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?\.?\d[\d.,]*([eE][-+]?\d+)?", cell))


def decimal_mark(cells: Iterable[str], separator: str) -> str | None:
    """The mark that most of a file's numbers use, or None where the file does not show it."""
    telling = [cell for cell in cells if not EITHER_WAY.fullmatch(cell)]
    points, commas = (sum(map(bool, map(mark.fullmatch, telling))) for mark in (WITH_POINT, WITH_COMMA))
    if commas > points:
        return ","
    return "." if points or separator == "," else None


def trimmed(column: pl.Series) -> pl.Series:
    """Text without padding, in one Unicode spelling, and null where nothing is left."""
    text = column.str.strip_chars(" \t\r\n\0\xa0").str.normalize("NFC")
    if text.str.starts_with('"').any():  # quotes that a space after the separator hid from the parser
        text = text.str.replace(r'^"([^"]*)"$', "$1")
    return text.set((text == "").fill_null(False), None)


def without_missing(text: pl.Series) -> pl.Series:
    """Text with null for `n/a`, `-` and the like."""
    return text.set(text.str.contains(MISSING).fill_null(False), None)


def _exactly(text: pl.Series, dtype: pl.DataType) -> pl.Series | None:
    """The column as `dtype`, if every value is one. A short head fails fast."""
    for part in (text.head(32), text):
        numbers = part.cast(dtype, strict=False)
        if numbers.null_count() > part.null_count():
            return None
    return numbers


def _plain_numbers(text: pl.Series, decimal: str | None) -> pl.Series:
    """Numbers without digit groups, and with a decimal point."""
    if decimal is None:
        unclear = text.filter(text.str.contains(r"^[-+]?[1-9]\d{0,2},\d{3}$"))
        if len(unclear):
            raise InputError(
                f"'{unclear[0]}' in column '{text.name}' could have a decimal comma or a thousands "
                "separator; save the table with decimal points and without thousands separators"
            )
    group, mark = (".", ",") if decimal == "," else (",", ".")
    text = text.str.normalize("NFKC").str.replace("\N{MINUS SIGN}", "-").str.replace("∞", "inf")
    grouped = text.str.contains(rf"^[-+]?[1-9]\d{{0,2}}([{group} '’]\d{{3}})+([{mark}]\d*)?$")  # noqa: RUF001
    text = text.str.replace_all(f"[{group} '’]", "").zip_with(grouped.fill_null(False), text)  # noqa: RUF001
    return text.str.replace(mark, ".", literal=True)


def typed(column: pl.Series, decimal: str | None = ".") -> pl.Series:
    """The column as numbers if most of its values are, with a warning for the rest; else as text."""
    for dtype in (pl.Int64(), pl.Float64())[: 1 if decimal == "," else 2]:
        if (numbers := _exactly(column, dtype)) is not None:
            return numbers
    # The slow rules see each distinct spelling once.
    counts = column.rename("raw").drop_nulls().value_counts()
    text = trimmed(counts["raw"]).rename(column.name)
    present = without_missing(text)
    values = present.str.to_lowercase().replace_strict(TRUTH, default=None, return_dtype=pl.Boolean)
    if values.null_count() > present.null_count() or values.null_count() == len(values):
        plain = _plain_numbers(present, decimal)
        whole = _exactly(plain, pl.Int64())
        values = plain.cast(pl.Float64, strict=False) if whole is None else whole
    stray, read = values.is_null() & present.is_not_null(), values.is_not_null()
    stray_rows = int(counts["count"].filter(stray).sum())
    if stray.sum() > read.sum() or stray_rows > counts["count"].filter(read).sum() / 2:
        values = text
    elif stray_rows:
        example = present.filter(stray).sort()[0][:40]
        log.warning("column %r: %d values such as %r are no numbers and count as missing",
                    column.name, stray_rows, example)  # fmt: skip
    return column.replace_strict(counts["raw"], values, default=None, return_dtype=values.dtype)
