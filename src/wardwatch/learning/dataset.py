"""A table made ready for learning: its features, its labels, its order, and what was left out."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from wardwatch.errors import InputError
from wardwatch.learning import screening
from wardwatch.learning.label_column import NORMAL, Labelling, label_columns
from wardwatch.learning.order import RowOrder, time_values
from wardwatch.readers.known import ADDRESS, CLOCK, FLOW_TABLE, IDENTIFIER, LABEL_COPY, KnownTable, recognise
from wardwatch.readers.names import find_column, name_key, require_columns

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Choices:
    """What a user may overrule. Each is the command-line option of the same name."""

    label: str | None = None
    normal: str | None = None
    keep: Sequence[str] = ()
    drop: Sequence[str] = ()
    time: str | None = None
    group: Sequence[str] = ()
    binary: bool = False
    all_normal: bool = False


@dataclass(frozen=True)
class Dataset:
    """Labelled rows, in time order if they have one. `codes` index `classes`, and 0 is the normal class."""

    frame: pl.DataFrame
    features: list[str]
    codes: np.ndarray
    classes: list[str]
    labelling: Labelling
    left_out: dict[str, str]
    order: RowOrder | None
    table: str | None

    @property
    def labels(self) -> np.ndarray:
        return np.array(self.classes)[self.codes]

    def take(self, rows: np.ndarray) -> Self:
        """These rows, with only the attack classes that occur in them."""
        present = np.union1d([0], self.codes[rows])
        codes = np.searchsorted(present, self.codes[rows])
        return replace(self, frame=self.frame[rows], codes=codes, classes=[self.classes[i] for i in present])


def flow_schema(frame: pl.DataFrame) -> int | None:
    """The version of our own flow table, or None for any other table."""
    name = find_column("flow_schema", frame.columns)
    versions = frame[name].cast(pl.Int64, strict=False).drop_nulls().unique().sort().to_list() if name else []
    if len(versions) > 1:
        raise InputError(f"the table mixes versions {versions[0]} and {versions[1]} of the flow schema")
    return versions[0] if len(versions) else None


def _reason(column: pl.Series, known: KnownTable | None, labels: pl.Series, attack: pl.Series) -> str | None:
    if known:
        described = {**known.left_out, **dict.fromkeys(known.labels, LABEL_COPY)}
        if name := find_column(column.name, list(described)):
            return described[name]
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
        return "neither numbers nor text"
    if column.null_count() == len(column):
        return "empty"
    if reason := screening.reason_by_name(column):
        return reason
    if known and known.name == FLOW_TABLE:
        return None  # its columns are measurements, even where one happens to tell a small capture's attack
    reason = screening.reason_by_content(column)
    return reason or (LABEL_COPY if screening.copies_label(column, labels, attack) else None)


def _clock(frame: pl.DataFrame, clocks: list[str]) -> str | None:
    """The finest of the table's clocks that can be read."""
    for name in sorted(clocks, key=lambda name: -frame[name].n_unique()):
        if frame[name].n_unique() < max(screening.FEWEST_ROWS, frame.height / 1000):
            break
        try:
            time_values(frame[name])
        except InputError as error:
            log.warning("not ordering rows by %r: %s", name, error)
            continue
        return name
    return None


def _guessed_groups(left_out: dict[str, str]) -> tuple[list[str], list[str]]:
    """The columns that name an unknown table's conversations, and its devices."""
    names = [name for name, reason in left_out.items() if reason in (ADDRESS, IDENTIFIER)]
    names.sort(key=lambda name: "mac" in name_key(name))

    def first(pattern: str) -> list[str]:
        return [name for name in names if re.search(pattern, name_key(name))][:1]

    device = first(f"{screening.SOURCE}|^sa(ddr)?$") or first("device|host|patient|^ip|^mac")
    return list(dict.fromkeys(device + first(f"{screening.TARGET}|^da(ddr)?$"))), device


def _order(
    frame: pl.DataFrame,
    known: KnownTable | None,
    choices: Choices,
    left_out: dict[str, str],
    attack: pl.Series,
) -> RowOrder | None:
    def present(names: Sequence[str]) -> list[str]:
        return [found for name in names if (found := find_column(name, frame.columns))]

    if choices.time:
        time: str | None = require_columns([choices.time], frame.columns)[0]
    elif known:
        time = next(iter(present(known.time)), None)
    else:
        time = _clock(frame, [name for name, reason in left_out.items() if reason == CLOCK])
    if not (time or choices.group or (known and known.in_time_order)):
        return None

    if choices.group:
        conversation = require_columns(choices.group, frame.columns)
        device = conversation[:1]
    else:
        described = known and (present(known.conversation), present(known.device))
        conversation, device = described or _guessed_groups(left_out)
    leaking = [name for name in conversation if screening.gives_away(frame[name], attack)]
    if leaking and choices.group:
        raise InputError(f"cannot group rows by '{leaking[0]}', because it gives the label away")
    for name in leaking:
        log.info("Not grouping rows by %r, because it gives the label away.", name)
    return RowOrder(
        time,
        tuple(name for name in conversation if name not in leaking),
        tuple(name for name in device if name not in leaking),
        known.slack_seconds if known and not choices.time else 0,
    )


def labelled_rows(frame: pl.DataFrame, labels: pl.Series) -> tuple[pl.DataFrame, pl.Series]:
    if labels.null_count() == len(labels):
        raise InputError("the table has no labelled rows")
    if labels.null_count():
        log.warning("left out %d rows that have no label", labels.null_count())
    return frame.filter(labels.is_not_null()), labels.drop_nulls()


def make_dataset(frame: pl.DataFrame, choices: Choices | None = None) -> Dataset:
    """Find a table's labels, features and order."""
    choices, known = choices or Choices(), recognise(frame.columns)
    if frame.is_empty():
        raise InputError("the table has no rows")
    if choices.all_normal:
        labelling, labels = Labelling((), NORMAL), pl.repeat(NORMAL, frame.height, eager=True)
    else:
        columns = label_columns(frame.columns, known, choices.label)
        labelling = Labelling.learn(frame, columns, choices.normal, choices.binary)
        frame, labels = labelled_rows(frame, labelling.read(frame))
    attack = labels != labelling.normal

    keep, drop = (require_columns(names, frame.columns) for names in (choices.keep, choices.drop))
    if clash := [name for name in keep if name in drop or name in labelling.columns[:1]]:
        raise InputError(
            f"cannot keep '{clash[0]}', which is {'dropped' if clash[0] in drop else 'the label'}"
        )
    reasons = {
        column.name: reason
        for column in frame.drop(labelling.columns[:1])
        if (reason := _reason(column, known, labels, attack))
    }
    order = _order(frame, known, choices, reasons, attack)
    if order:
        reasons = dict.fromkeys(order.group_columns, "it groups the rows") | reasons
        reasons = ({order.time: CLOCK} if order.time else {}) | reasons
    left_out = {name: reason for name, reason in reasons.items() if name not in keep}
    left_out |= dict.fromkeys(drop, "dropped on request")
    features = [name for name in frame.columns if name not in left_out and name not in labelling.columns[:1]]
    if not features:
        why = "; ".join(f"'{name}' is {reason}" for name, reason in left_out.items())
        raise InputError(f"no column is left to learn from ({why or 'there is only the label'}); see --keep")
    if not (known and known.name == FLOW_TABLE):
        for name in features:
            if name not in keep and screening.tells_label(frame[name], attack):
                log.warning(
                    "%r alone gives the label; if it is no real feature, leave it out with --drop", name
                )

    classes = [labelling.normal, *labels.filter(attack).unique().sort()]
    codes = labels.cast(pl.Enum(classes)).to_physical().to_numpy().astype(np.int64)
    dataset = Dataset(
        frame, features, codes, classes, labelling, left_out, order, known.name if known else None
    )
    return dataset.take(order.sort(frame)) if order else dataset
