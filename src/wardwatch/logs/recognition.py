"""Tells from the first bytes of a log which format it has."""

import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from wardwatch.errors import InputError
from wardwatch.logs import argus, nfdump
from wardwatch.logs.cicflowmeter import CicFlowMeter
from wardwatch.logs.dialects import Delimited, Dialect, JsonArray, JsonLines, ZeekText, keys_in, split_row
from wardwatch.logs.flow_files import FlowFile
from wardwatch.logs.format import Format
from wardwatch.logs.suricata import Suricata
from wardwatch.logs.zeek import Zeek
from wardwatch.readers.layout import SEPARATORS

HEAD_BYTES = 1 << 16
PARQUET_MAGIC = b"PAR1"
_TABLES: tuple[type[Format], ...] = (FlowFile, Zeek, CicFlowMeter, argus.Argus, nfdump.Nfdump)
_LINES_ABOVE_HEADER, _TELLING_COLUMNS = 30, 6
_BOM = b"\xef\xbb\xbf"
_CONVERTED_BY = (
    (rb"\A(\x0c\xa5[\x01\x02]\x00|\xa5\x0c\x00[\x01\x02])", "nfdump's binary file", nfdump.COMMAND),
    (
        rb"\A[\x80-\x8f].{7}\xe5\x71\x2d\xcb|\A[\x80-\x8f].{3}\xe5\x71\x2d\xcb",
        "Argus' binary file",
        argus.COMMAND,
    ),
)
_NO_FLOWS = rb"\s*(\[\s*)?(No match(ing|ed) flows\s*\]?|\])\s*"  # nfdump's JSON of a quiet period
_TWO_ADDRESSES = rb"[^\r\n{]*([\t,] *\d+\.\d+\.\d+\.\d+\b.*){2}"
_PRINTED_BY = (
    (rb"\A\s*(Date (first seen|flow start)|Event time) ", nfdump.COMMAND),
    (rb"\A\s*StartTime +\w.* SrcAddr ", argus.COMMAND),
)


class NotALogError(InputError):
    pass


class Recognised(NamedTuple):
    format: Format
    dialect: Dialect
    rows_start: int  # the bytes before the first row


def recognise(head: bytes, name: str) -> Recognised:
    """Raises NotALogError, or an InputError that says how to convert what is nearly a log."""
    for magic, what, command in _CONVERTED_BY:
        if re.match(magic, head, re.DOTALL):
            converted = command.format(shlex.quote(name))
            raise InputError(f"this is {what}; convert it as you read it: {converted} | wardwatch scan -")
    text = head.removeprefix(_BOM)
    if fields := re.search(rb"^#fields.*\n(\s*#.*\n)*", text[:4096] + b"\n", re.MULTILINE):
        return Recognised(Zeek(), ZeekText(Zeek, head), len(head) - len(text) + fields.start())
    if re.fullmatch(_NO_FLOWS, text):
        return Recognised(nfdump.Nfdump(), JsonArray(nfdump.Nfdump, head), 0)
    found = _json(head) if text.lstrip().startswith((b"{", b"[")) else None
    if found := found or _table(head) or _json(head):
        return found
    for header, command in _PRINTED_BY:
        if re.match(header, text):
            raise InputError(
                f"these columns are laid out for people; print them with: {command.format('FILE')}"
            )
    if re.match(rb"[^\n]*Flow Duration", text):
        raise NotALogError(
            "this CICFlowMeter table lacks addresses or times, so it can be trained on but not scanned"
        )
    if column := _lacking_column(head):
        raise NotALogError(f"this table of flows lacks the column {column}")
    if re.match(_TWO_ADDRESSES, text[:300]):
        raise NotALogError(
            "these rows have no header to name their columns; keep it, as with `zeek-cut -c`, or `nfdump` without -q"
        )
    raise NotALogError(
        "not a pcap or pcapng capture, nor a log of Zeek, Suricata, Argus, nfdump or CICFlowMeter, nor a flow file"
        + ("" if text.strip() else ": it is empty")
    )


def _json(head: bytes) -> Recognised | None:
    """The first line may be the end of a row, as `tail -c` leaves it."""
    opening = re.match(rb"(?:\xef\xbb\xbf)?\s*(\[\s*)?(\{\s*?\n)?", head)
    assert opening
    if not (opening[1] or opening[2] or re.search(rb"\A(\xef\xbb\xbf)?\s*\{|\A.*\n\{", head)):
        return None
    keys = keys_in(head)
    spread = bool(opening[1] or opening[2])
    if Suricata.fits(keys) and spread:
        raise InputError("EVE has one record a line; put it back so with: jq -c '.[]? // .' FILE")
    kinds: tuple[type[Format], ...] = (Suricata, Zeek, nfdump.Nfdump)
    kind = next((kind for kind in kinds if kind.fits(keys)), None)
    if kind is None and re.search(rb'"ts"\s*:\s*"?\d', head):  # one of Zeek's logs that names no connection
        kind = Zeek
    if kind is None:
        return None
    return Recognised(kind(), (JsonArray if spread else JsonLines)(kind, head), 3 * head.startswith(_BOM))


def _headers(head: bytes) -> Iterator[tuple[str, str, list[str], int]]:
    """Each way to read a first line as a header: its text, separator and names, and where it ends."""
    end = 0
    for line in head.split(_row_end(head))[:_LINES_ABOVE_HEADER]:
        end += len(line) + 1
        header = line.decode("utf-8-sig", "replace").strip("\r")
        for separator in SEPARATORS:
            if separator in header and len(names := split_row(header, separator)) > 3:
                yield header, separator, names, end


def _row_end(head: bytes) -> bytes:
    return b"\r" if b"\r" in head and b"\n" not in head else b"\n"


def _table(head: bytes) -> Recognised | None:
    for header, separator, names, end in _headers(head):
        for kind in _TABLES:
            if kind.fits(names) and "src_addr" in kind.meanings(names):
                return Recognised(kind(), Delimited(kind, header, separator, _row_end(head)), end)
    return None


def _lacking_column(head: bytes) -> str | None:
    """That of the format which has the most of the columns, if it needs just one more."""
    readings = [(kind, kind.meanings(names)) for _, _, names, _ in _headers(head) for kind in _TABLES]
    kind, found = max(readings, key=lambda reading: len(reading[1]), default=(Zeek, dict[str, str]()))
    lacking = {*kind.needed, "src_addr"} - found.keys()
    if len(lacking) != 1 or len(found) < _TELLING_COLUMNS:
        return None
    return (kind.spellings[meaning := lacking.pop()] or meaning).split()[0]
