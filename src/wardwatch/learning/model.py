"""A trained model: what it was trained on, and its answers for new rows."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from wardwatch.errors import InputError
from wardwatch.learning.dataset import flow_schema
from wardwatch.learning.encoding import as_text, is_number
from wardwatch.learning.label_column import Labelling
from wardwatch.learning.labels import label_key
from wardwatch.learning.model_file import ModelFile, save_objects
from wardwatch.learning.order import RowOrder
from wardwatch.learning.profile import Profile
from wardwatch.learning.scoring import TIME_BETWEEN_ROWS, UNKNOWN_LABEL, Scored, Scoring
from wardwatch.readers.names import require_columns

REASONS_SHOWN = 3
DRIFT_ROWS_PER_BATCH = 5000
DRIFT_BACKLOG = 64  # batches, so that a stream of single rows pays for drift once in a while


@dataclass
class Card:
    """What a model was trained on, and how."""

    method: str
    classes: list[str]  # the normal class first
    class_rows: list[int]
    labelling: Labelling
    left_out: dict[str, str]
    profile: Profile
    order: RowOrder | None = None  # set only if answers depend on earlier rows
    table: str | None = None
    flow_schema: int | None = None
    false_alarm_rate: float | None = None


class Model:
    def __init__(self, card: Card, scoring: Scoring, estimator: Callable[[], Any]) -> None:
        self.card, self.scoring, self._estimator = card, scoring, estimator
        self._numeric = set(self.features) - set(card.profile.encoding.categories)

    @cached_property
    def estimator(self) -> Any:
        """The scikit-learn estimator, fitted on positions in `card.classes`."""
        return self._estimator()

    @property
    def table(self) -> str | None:
        return self.card.table

    @property
    def flow_schema(self) -> int | None:
        return self.card.flow_schema

    @property
    def features(self) -> list[str]:
        return self.card.profile.encoding.names

    @property
    def text_columns(self) -> list[str]:
        """The columns to read as text, even where a file has only digits in them."""
        groups = self.card.order.group_columns if self.card.order else []
        return [
            *self.card.profile.encoding.categories,
            *(name for name in groups if name not in self.features),
        ]

    def checked(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The frame with the model's spelling of its features' names, if the model can score it."""
        version = flow_schema(frame) if self.flow_schema is not None else None
        if version not in (None, self.flow_schema):
            raise InputError(
                f"the model was trained on version {self.flow_schema} of the flow features and the table has "
                f"version {version}; make the flows and train the model with the same Wardwatch"
            )
        spellings = require_columns(self.features, frame.columns)
        if spellings != self.features:
            frame = frame.rename(dict(zip(spellings, self.features, strict=True)))
        for name, dtype in zip(frame.columns, frame.dtypes, strict=True):
            if isinstance(dtype, pl.String) and name in self._numeric:
                text = frame[name].drop_nulls()
                if len(text) > 1 and text.cast(pl.Float64, strict=False).null_count() > len(text) / 2:
                    raise InputError(
                        f"column '{name}' held numbers in training, but here has '{text[0][:40]}'"
                    )
        return frame

    def labels(self, frame: pl.DataFrame, label: str | None = None, normal: str | None = None) -> pl.Series:
        """The table's labels, read and spelled as they were in training; null where a row has none."""
        labels = self.card.labelling.read(frame, label, normal)
        spellings = {label_key(name): name for name in self.card.classes}
        return labels.replace(
            {name: spellings.get(label_key(name), name) for name in labels.drop_nulls().unique()}
        )

    def stream(self) -> "Stream":
        """A scorer for successive batches, which gives the answers that one large batch would get."""
        return Stream(self)

    def predict(self, frame: pl.DataFrame, *, reasons: bool = False) -> pl.DataFrame:
        """Columns `attack` (0 or 1), `score` and `label` for each row, and on request `reasons`."""
        return Stream(self, watch_drift=False).predict(frame, reasons=reasons)

    def save(self, path: str | os.PathLike[str]) -> None:
        objects = {"card": self.card, "scoring": self.scoring}
        wrapped = getattr(self.scoring, "estimator", None) is self.estimator
        save_objects(objects if wrapped else {**objects, "estimator": self.estimator}, Path(path))


def load_model(path: str | os.PathLike[str]) -> Model:
    file = ModelFile(Path(path))
    card, scoring = file.load("card"), file.load("scoring")
    if not isinstance(card, Card) or not hasattr(scoring, "stream"):
        raise InputError(f"{path} is not a Wardwatch model")
    return Model(
        card, scoring, lambda: scoring.estimator if hasattr(scoring, "estimator") else file.load("estimator")
    )


class Stream:
    """Scores successive batches, keeping their context and noting disorder and drift."""

    def __init__(self, model: Model, *, watch_drift: bool = True) -> None:
        self.model, self.late_rows = model, 0
        self._scorer, self._latest = model.scoring.stream(), -np.inf
        self._labels = pl.Series("label", [*model.card.classes, UNKNOWN_LABEL])
        self._watch_drift, self._unflagged = watch_drift, list[tuple[pl.DataFrame, np.ndarray]]()
        self._counts = np.zeros_like(model.card.profile.counts)

    def _time_order(self, frame: pl.DataFrame) -> np.ndarray | None:
        """The order in which to score the rows, if it is not the order in which they stand."""
        order = self.model.card.order
        times = order.times(frame, self._latest) if order else None
        if order is None or times is None:
            return None
        late = order.late_rows(times, self._latest)
        self.late_rows, self._latest = self.late_rows + late, max(self._latest, times.max())
        return np.argsort(times, kind="stable") if late and not order.slack_seconds else None

    def _phrases(self, frame: pl.DataFrame, rows: np.ndarray, cause: int) -> pl.Series:
        """One cause, as `Scored.causes` numbers them, in words for each of these rows."""
        part, feature = divmod(cause, len(self.model.features))
        if part == 2:
            return pl.repeat(TIME_BETWEEN_ROWS, len(rows), eager=True)
        values = frame[self.model.features[feature]].gather(rows)
        shown = as_text(values.cast(pl.Float64).round_sig_figs(6) if is_number(values) else values)
        opening = f"recent {values.name}, now " if part else f"{values.name} = "
        return opening + shown.fill_null("missing") + f" ({self.model.card.profile.normal_range(feature)})"

    def _reasons(self, frame: pl.DataFrame, scored: Scored) -> pl.Series:
        reasons = pl.repeat(None, frame.height, dtype=pl.String, eager=True).rename("reasons")
        if scored.causes is None:
            return reasons
        flagged = np.flatnonzero(scored.codes)
        strongest = np.argsort(-scored.causes, axis=1, stable=True)[:, :REASONS_SHOWN]
        pushes = np.take_along_axis(scored.causes, strongest, axis=1) > 0
        phrases = [reasons.clone() for _ in strongest.T]
        for feature in np.unique(strongest[pushes]).tolist():
            rows, places = np.nonzero((strongest == feature) & pushes)
            text = self._phrases(frame, flagged[rows], feature)
            for place, column in enumerate(phrases):
                column.scatter(flagged[rows[places == place]], text.filter(places == place))
        joined = pl.concat_str([pl.lit(column) for column in phrases], separator="; ", ignore_nulls=True)
        return pl.select(joined.replace("", None).alias("reasons")).to_series()

    def predict(self, frame: pl.DataFrame, *, reasons: bool = False) -> pl.DataFrame:
        frame = self.model.checked(frame)
        order = self._time_order(frame) if frame.height else None
        if order is not None:
            frame = frame[order]
        scored = self._scorer.score(frame, reasons) if frame.height else Scored(np.empty(0), np.empty(0, int))
        columns = [
            pl.Series("attack", (scored.codes != 0).astype(np.int8)),
            pl.Series("score", scored.scores),
            self._labels.gather(pl.Series(scored.codes % len(self._labels))),
        ]
        answers = pl.DataFrame([*columns, self._reasons(frame, scored)] if reasons else columns)
        if self._watch_drift:
            self._unflagged.append((frame, np.flatnonzero(scored.codes == 0)))
            if frame.height > DRIFT_BACKLOG or len(self._unflagged) > DRIFT_BACKLOG:
                self._count_unflagged()
        return answers if order is None else answers[np.argsort(order)]

    def _count_unflagged(self) -> None:
        samples = [frame[rows[:: len(rows) // DRIFT_ROWS_PER_BATCH + 1]] for frame, rows in self._unflagged]
        if samples:
            self._counts += self.model.card.profile.bin_counts(pl.concat(samples, how="diagonal_relaxed"))
        self._unflagged.clear()

    def drift(self) -> dict[str, float]:
        """The features in which the rows that passed as normal differ most from normal training rows."""
        self._count_unflagged()
        return self.model.card.profile.drift(self._counts)
