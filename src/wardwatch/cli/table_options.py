"""The options that the commands on tables share, and how they read a table with them."""

import json
import logging
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from wardwatch.errors import InputError
from wardwatch.files import check_output
from wardwatch.text import printable

if TYPE_CHECKING:
    import polars as pl

    from wardwatch.learning.dataset import Choices, Dataset
    from wardwatch.learning.model import Model


class Format(StrEnum):
    text = "text"
    json = "json"


Tables = Annotated[
    list[Path],
    Argument(metavar="TABLE...", help="CSV, TSV, ARFF, Parquet or Zeek files, or folders of them."),
]
ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A file from `wardwatch train`.")]
Label = Annotated[str | None, Option(metavar="COLUMN", help="The column that holds the labels.")]
Normal = Annotated[str | None, Option(metavar="LABEL", help="The label of normal rows.")]
Keep = Annotated[list[str] | None, Option(metavar="COLUMN,...", help="Learn from these despite the checks.")]
Drop = Annotated[list[str] | None, Option(metavar="COLUMN,...", help="Do not learn from these.")]
Time = Annotated[str | None, Option(metavar="COLUMN", help="The column that puts the rows in time order.")]
Group = Annotated[
    list[str] | None, Option(metavar="COLUMN,...", help="The columns that name a conversation, device first.")
]
Binary = Annotated[bool, Option("--binary", help="Treat all attacks as one class.")]
Seed = Annotated[int, Option(min=0, max=2**31 - 1000, help="The seed of every random choice.")]
Settings = Annotated[list[str] | None, Option("--set", metavar="NAME=VALUE", help="A setting of the method.")]
FalseAlarmRate = Annotated[
    float | None, Option(metavar="R", help="The share of normal rows that may be flagged, such as 0.01.")
]
OutputFormat = Annotated[Format, Option("--format", help="How to print the result.")]
Report = Annotated[Path | None, Option(metavar="FILE.html", help="Also write a report with plots.")]


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + printable(record.getMessage()), file=sys.stderr)


def show_notes() -> None:
    """Send the library's progress and warnings to standard error."""
    for name in ("wardwatch.learning", "wardwatch.readers"):
        log = logging.getLogger(name)
        log.handlers, log.propagate = [_Notes()], False
        log.setLevel(logging.INFO)


def names(values: list[str] | None) -> list[str]:
    """The names from an option that may be repeated or hold a list."""
    return [name.strip() for value in values or [] for name in value.split(",") if name.strip()]


def parse_settings(pairs: list[str] | None) -> dict[str, object]:
    settings: dict[str, object] = {}
    for pair in pairs or []:
        name, equals, text = (part.strip() for part in pair.partition("="))
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, not '{pair}'")
        spelled = {"true": "true", "false": "false", "none": "null"}.get(text.lower(), text)
        try:
            value = json.loads(f"[{text.strip('[](),')}]" if "," in text else spelled)
        except ValueError:
            value = names([text]) if "," in text else text
        settings[name] = tuple(value) if isinstance(value, list) else value
    return settings


def read_dataset(tables: list[Path], choices: "Choices", output: Path | None) -> "Dataset":
    from wardwatch.learning.dataset import make_dataset
    from wardwatch.readers.tables import read_table, table_files

    files = table_files(tables)
    check_output(output, files)
    return make_dataset(read_table(files, as_text=[choices.label] if choices.label else False), choices)


def read_for_model(
    model_path: Path, tables: list[Path], label: str | None, output: Path | None
) -> tuple["Model", "pl.DataFrame"]:
    """A model, and tables read with its types."""
    from wardwatch.learning.model import load_model
    from wardwatch.readers.tables import read_table, table_files

    model, files = load_model(model_path), table_files(tables)
    check_output(output, [model_path, *files])
    labels = [label] if label else model.card.labelling.columns
    frame = read_table(files, as_text=[*model.text_columns, *labels])
    if frame.is_empty():
        raise InputError("the table has no rows")
    return model, frame
