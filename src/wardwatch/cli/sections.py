"""Prints notes and titled tables as plain text."""

from collections.abc import Iterable, Sequence

from wardwatch.text import printable


def print_sections(
    notes: Iterable[str], sections: Iterable[tuple[str, Sequence[Sequence[str]]]] = ()
) -> None:
    from rich.cells import cell_len

    lines = list(map(printable, notes))
    for title, table in sections:
        rows = [list(map(printable, row)) for row in table]
        widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
        lines += ["", printable(title)]
        for name, *values in rows:
            gaps = [
                " " * (width - cell_len(cell)) for cell, width in zip([name, *values], widths, strict=True)
            ]
            lines.append("  ".join(["", name + gaps[0], *map(str.__add__, gaps[1:], values)]))
    print("\n".join(lines), flush=True)
