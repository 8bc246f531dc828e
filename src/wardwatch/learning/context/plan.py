"""Which context features a model uses, and the one stream that computes them, in training and after."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from wardwatch.learning.context.memory import MAX_GROUPS, GroupMemory, Kind
from wardwatch.learning.encoding import Encoding, as_text
from wardwatch.learning.order import RowOrder
from wardwatch.readers.names import require_columns

GAP = -1  # in place of a column: the time since the group's last row
NUMBER = -1  # in place of a category: the column's own value
# Trees are given a missing number as a value below all others, and a missing category as a code of its own.
MISSING_NUMBER, MISSING_CATEGORY = -2e30, 255


class Feature(NamedTuple):
    by_device: bool
    column: int
    category: int
    kind: int
    span: int


@dataclass
class ContextPlan:
    """With no `features`, rows are independent and the stream only encodes them."""

    encoding: Encoding
    order: RowOrder
    features: list[Feature]

    @property
    def categorical(self) -> list[int]:
        return np.flatnonzero(self.encoding.categorical).tolist()

    @property
    def names(self) -> list[str]:
        return [*self.encoding.names, *map(self._name, self.features)]

    def _name(self, feature: Feature) -> str:
        signal = "gap" if feature.column == GAP else self.encoding.names[feature.column]
        if feature.category != NUMBER:
            signal += f"={self.encoding.categories[signal][feature.category]}"
        group = "device" if feature.by_device else "conversation"
        return f"{signal} ({Kind(feature.kind).name.lower()} {feature.span}, {group})"

    def stream(self) -> "ContextStream":
        return ContextStream(self)


class _Level:
    """The features of one grouping: by conversation, or by device."""

    def __init__(self, group_columns: Sequence[str], places: list[int], features: list[Feature]) -> None:
        self.group_columns, self.places = group_columns, places
        signals = sorted(
            {(feature.column, feature.category) for feature in features if feature.column != GAP}
        )
        self._columns, self._categories = np.array(signals, dtype=int).reshape(-1, 2).T
        numbers = {signal: number for number, signal in enumerate(signals)}
        rows = [(numbers.get((f.column, f.category), len(signals)), f.kind, f.span) for f in features]
        self._features = np.array(rows, np.int64)
        self.memory = GroupMemory(len(signals), MAX_GROUPS if group_columns else 1)

    def advance(self, keys: np.ndarray, times: np.ndarray, columns: np.ndarray) -> np.ndarray:
        values, categories = columns[self._columns], self._categories[:, None]
        signals = np.where(
            categories == NUMBER, np.copysign(np.log1p(np.abs(values)), values), values == categories
        )
        return self.memory.advance(keys, times, np.ascontiguousarray(signals), self._features)


class ContextStream:
    def __init__(self, plan: ContextPlan) -> None:
        self._plan, self._levels = plan, list[_Level]()
        self._seed = secrets.randbits(63)  # so that traffic cannot force collisions; no answer depends on it
        self._fillers = np.where(plan.encoding.categorical, MISSING_CATEGORY, MISSING_NUMBER).astype(
            np.float32
        )
        self._timed = any(feature.column == GAP for feature in plan.features)
        self._last_time = -np.inf
        for by_device, group_columns in enumerate((plan.order.conversation, plan.order.device)):
            if places := [place for place, f in enumerate(plan.features) if f.by_device == by_device]:
                self._levels.append(_Level(group_columns, places, [plan.features[place] for place in places]))

    @property
    def forgotten_groups(self) -> int:
        return sum(level.memory.forgotten for level in self._levels)

    def _keys(self, frame: pl.DataFrame, names: Sequence[str]) -> np.ndarray:
        keys = np.zeros(frame.height, np.uint64)
        for name in require_columns(names, frame.columns):
            keys = keys * np.uint64(0x9E3779B97F4A7C15) + as_text(frame[name]).hash(self._seed).to_numpy()
        return keys >> np.uint64(1)

    def columns(self, frame: pl.DataFrame) -> np.ndarray:
        """The rows' own features and then their context, in the shape (features, rows), with no NaN."""
        own, plan = self._plan.encoding.encode(frame).T, self._plan
        columns = own
        if self._levels:
            columns = np.empty((len(own) + len(plan.features), frame.height), np.float32)
            columns[: len(own)], times = own, None
            if self._timed:
                require_columns([str(plan.order.time)], frame.columns)
                times = plan.order.times(frame, self._last_time)
                if times is not None and len(times):
                    self._last_time = times[-1]
            for level in self._levels:
                keys = self._keys(frame, level.group_columns)
                context = level.advance(keys, np.zeros(frame.height) if times is None else times, own)
                columns[len(own) :][level.places] = context
        np.copyto(columns[: len(own)], self._fillers[:, None], where=np.isnan(own))
        return columns
