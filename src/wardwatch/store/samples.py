"""An incident's sample of flows as it is stored: CSV of the flow schema, compressed with zlib."""

import csv
import io
from functools import cache

import polars as pl
from isal import isal_zlib

from wardwatch.flows.files import TIME_FORMAT
from wardwatch.flows.schema import ClosedFlows, flow_frame
from wardwatch.incidents.samples import FLOWS_PER_INCIDENT

Sample = pl.DataFrame | bytes


def packed(flows: Sample) -> bytes:
    if isinstance(flows, bytes):
        return flows
    return isal_zlib.compress(flows.write_csv(datetime_format=TIME_FORMAT).encode())


def unpacked(sample: bytes) -> pl.DataFrame:
    return pl.read_csv(isal_zlib.decompress(sample), schema=_schema())


def is_full(sample: bytes) -> bool:
    return len(_rows(sample)) > FLOWS_PER_INCIDENT


def merged(earlier: bytes, later: bytes) -> bytes:
    """Half of the room stays with the earliest flows. For so few rows, text is far quicker than frames."""
    (header, *old), (_, *new) = _rows(earlier), _rows(later)
    half, text = FLOWS_PER_INCIDENT // 2, io.StringIO()
    flows = list(dict.fromkeys([*old[:half], *new, *old[half:]]))[:FLOWS_PER_INCIDENT]
    csv.writer(text, lineterminator="\n").writerows([header, *flows])
    return isal_zlib.compress(text.getvalue().encode())


def _rows(sample: bytes) -> list[tuple[str, ...]]:
    return list(map(tuple, csv.reader(io.StringIO(isal_zlib.decompress(sample).decode(), newline=""))))


@cache
def _schema() -> pl.Schema:
    return flow_frame(ClosedFlows.empty()).schema
