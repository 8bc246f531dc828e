"""Makes tables ready to leave a machine."""

from collections.abc import Sequence

import numpy as np
from isal import isal_zlib

from wardwatch.kernels import Bytes, Table

_PAGE_BYTES = 1 << 12

Packed = list[tuple[Table, bytes]]  # for each table: which of its pages are in use, and their content


def pack(tables: Sequence[Table]) -> Packed:
    """The meter's and the inspector's tables are large, and mostly blank."""
    packed = []
    for pages, rest in map(_pages_of, tables):
        used = np.flatnonzero(pages.view(np.uint64).max(axis=1))
        packed.append((used, isal_zlib.compress(pages[used].tobytes() + rest.tobytes(), 1)))
    return packed


def unpack(packed: Packed, tables: Sequence[Table]) -> None:
    """Into tables as they are when new."""
    for (used, compressed), (pages, rest) in zip(packed, map(_pages_of, tables), strict=True):
        content = np.frombuffer(isal_zlib.decompress(compressed), np.uint8)
        pages[used] = content[: len(used) * _PAGE_BYTES].reshape(-1, _PAGE_BYTES)
        rest[:] = content[len(used) * _PAGE_BYTES :]


def clear_padding(rows: Table) -> None:
    """The bytes between a row's fields hold whatever lay in that memory before, which may be a payload."""
    padding = np.ones(rows.itemsize, bool)
    for kind, offset in rows.dtype.fields.values():
        padding[offset : offset + kind.itemsize] = False
    rows.view(np.uint8).reshape(-1, rows.itemsize)[:, padding] = 0


def _pages_of(table: Table) -> tuple[Bytes, Bytes]:
    content = table.reshape(-1).view(np.uint8)
    whole = len(content) // _PAGE_BYTES * _PAGE_BYTES
    return content[:whole].reshape(-1, _PAGE_BYTES), content[whole:]
