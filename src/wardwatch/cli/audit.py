"""`wardwatch audit`: who changed what in a site."""

import json
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from wardwatch.cli.capture_options import SiteFolder
from wardwatch.cli.scanning import open_site
from wardwatch.files import check_output, replacing
from wardwatch.text import FORMULA, rfc3339

Format = StrEnum("Format", ["text", "json", "csv"])
_FIELDS = ("number", "time", "actor", "origin", "action", "subject", "detail")


def audit(
    site: SiteFolder,
    since: Annotated[
        datetime | None, Option(metavar="DATE", help="From this day or time on, in UTC.")
    ] = None,
    actor: Annotated[str | None, Option(metavar="NAME", help="Only what this user did.")] = None,
    output_format: Annotated[Format | None, Option("--format", case_sensitive=False)] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Export to a .csv or .json file.")
    ] = None,
) -> None:
    """List or export the audit trail, the oldest first."""
    from wardwatch.store.audit import load_events, record_event

    opened = open_site(site, create=False)
    check_output(output, site.iterdir())
    if output and output_format is None:
        output_format = Format.json if output.suffix.lower() == ".json" else Format.csv
    with opened.store.reading() as connection:
        start = int(since.replace(tzinfo=UTC).timestamp()) if since else 0
        events = load_events(connection, actor=actor, since=start)
    rows = [
        vars(one) | {"time": rfc3339(one.made * 10**9).replace(".000000", "")} for one in reversed(events)
    ]
    rows = [{name: row[name] for name in _FIELDS} for row in rows]
    text = {Format.json: _json, Format.csv: _csv, Format.text: _text}[output_format or Format.text](rows)
    if output is None:
        print(text, end="")
        return
    with replacing(output, private=True) as partial:
        partial.write_text(text, encoding="utf-8")
    with opened.store.writing() as connection:
        record_event(connection, "export audit trail", str(output.resolve()), f"{len(rows):,} events")


def _json(rows: list[dict[str, Any]]) -> str:
    return json.dumps({"events": rows}, indent=2) + "\n"


def _csv(rows: list[dict[str, Any]]) -> str:
    import polars as pl

    table = pl.DataFrame(rows, schema=dict.fromkeys(_FIELDS, pl.String) | {"number": pl.Int64})
    return table.with_columns(pl.col(pl.String).str.replace(FORMULA, "'$1")).write_csv()


def _text(rows: list[dict[str, Any]]) -> str:
    lines = (
        "{time}  {actor} ({origin})  {action}  {subject}  {detail}".format_map(
            row | {"actor": row["actor"] or "-"}
        )
        for row in rows
    )
    return "".join(f"{line.rstrip()}\n" for line in lines) or "No events.\n"
