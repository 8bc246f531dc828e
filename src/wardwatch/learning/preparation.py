"""The one step from a user's table to a matrix that any estimator can learn from."""

from typing import Any, Literal, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from wardwatch.errors import InputError
from wardwatch.learning.encoding import LARGEST, Encoding

Table = Any  # a pandas or Polars frame, or anything that NumPy reads as a matrix

# Scaled values stop this many units out, so that one wild value cannot overflow a network.
SCALED_LIMIT = 50.0


def _series(name: str, values: np.ndarray) -> pl.Series:
    if values.dtype.kind in "biufM":
        return pl.Series(name, values)
    try:
        return pl.Series(name, values.astype(np.float64))
    except ValueError:
        return pl.Series(name, [None if v is None or v != v else str(v) for v in values], dtype=pl.String)


def _from_pandas(name: str, column: Any) -> pl.Series:
    if column.dtype.kind in "biuf":
        return pl.Series(name, column.to_numpy(dtype=np.float64, na_value=np.nan))
    if column.dtype.kind in "mM":
        return pl.Series(name, column.values)
    values = column.to_numpy(dtype=object, na_value=None)
    if column.dtype == object:
        return _series(name, values)
    return pl.Series(name, [None if value is None else str(value) for value in values], dtype=pl.String)


def checked_frame(estimator: BaseEstimator, X: Table, *, reset: bool) -> pl.DataFrame:
    """`X` as a Polars frame. Sets (`reset`) or checks the estimator's `n_features_in_`.

    Columns are matched by name where both the training table and `X` have names, else by position.
    """
    names = [str(name) for name in getattr(X, "columns", [])]
    named = bool(names) and all(isinstance(name, str) for name in X.columns)
    by_name = named and hasattr(estimator, "feature_names_in_")
    if not names:
        X = validate_data(estimator, X, reset=reset, dtype=None, ensure_all_finite=False)
    elif reset or not by_name:
        validate_data(estimator, X, reset=reset, skip_check_array=True)
    if reset and len(X) == 0:
        raise InputError("the table has no rows")
    if not by_name and not (reset and named):
        names = list(getattr(estimator, "feature_names_in_", [f"x{i}" for i in range(X.shape[1])]))
    if isinstance(X, pl.DataFrame):
        return X if names == X.columns else X.rename(dict(zip(X.columns, names, strict=True)))
    if isinstance(X, np.ndarray):
        return pl.DataFrame([_series(name, X[:, index]) for index, name in enumerate(names)])
    return pl.DataFrame([_from_pandas(name, X.iloc[:, index]) for index, name in enumerate(names)])


class Preparation(TransformerMixin, BaseEstimator):
    """Encodes text columns, and fills and scales numeric ones, giving a float32 matrix.

    `encoding` is "ordinal" (a category's rank by frequency; an unseen one ranks last) or "onehot" (an unseen
    one is all zeros). `scaling` is "zscore", "minmax" (to [0, 1]) or None. `logarithm` first tames heavy
    tails with sign(x)·log(1 + |x|). With `fill`, a missing number becomes the training median and infinity
    the training extreme; without it they stay NaN and huge, which suits trees. One-hot columns are never
    scaled, and ordinal ones only with `scale_categories`.

    After `fit`, `sources_` gives each output column's input column, and `category_counts_` the number of
    codes in each ordinal output column (the unseen code included; 0 for other columns).

    >>> Preparation("onehot", "minmax").fit_transform(pl.DataFrame({"size": [1, 3], "kind": ["a", "b"]}))
    array([[0., 1., 0.],
           [1., 0., 1.]], dtype=float32)
    """

    def __init__(
        self,
        encoding: Literal["ordinal", "onehot"] = "ordinal",
        scaling: Literal["zscore", "minmax"] | None = None,
        *,
        logarithm: bool = False,
        fill: bool = True,
        scale_categories: bool = True,
    ) -> None:
        self.encoding = encoding
        self.scaling = scaling
        self.logarithm = logarithm
        self.fill = fill
        self.scale_categories = scale_categories

    def fit(self, X: Table, y: ArrayLike | None = None) -> Self:
        if self.encoding not in ("ordinal", "onehot"):
            raise InputError(f"encoding is 'ordinal' or 'onehot', not {self.encoding!r}")
        if self.scaling not in ("zscore", "minmax", None):
            raise InputError(f"scaling is 'zscore', 'minmax' or None, not {self.scaling!r}")
        frame = checked_frame(self, X, reset=True)
        self.columns_ = Encoding.learn(frame)
        categorical = self.columns_.categorical
        counts = np.array([len(self.columns_.categories.get(name, ())) for name in frame.columns])
        onehot = categorical & (self.encoding == "onehot")
        self.sources_ = np.repeat(np.arange(frame.width), np.where(onehot, counts, 1))
        self.category_counts_ = np.where(categorical & ~onehot, counts + 1, 0)[self.sources_]

        matrix = self.columns_.encode(frame)
        finite = (column[np.abs(column) < np.float32(LARGEST)] for column in matrix.T)
        summary = np.array([np.quantile(v, [0, 0.5, 1]) if v.size else np.zeros(3) for v in finite])
        self.lowest_, medians, self.highest_ = summary.T.astype(np.float32)
        self.fillers_ = np.where(categorical, counts, medians).astype(np.float32)

        self.offsets_, self.scales_ = np.zeros(frame.width), np.ones(frame.width)
        scaled = ~categorical | (~onehot & self.scale_categories)
        for index in np.flatnonzero(scaled & (self.scaling is not None)).tolist():
            values = self._tamed(matrix[:, index], index)
            values = values[np.abs(values) < np.float32(LARGEST)].astype(np.float64)
            if values.size:
                zscore = self.scaling == "zscore"
                self.offsets_[index] = values.mean() if zscore else values.min()
                self.scales_[index] = (values.std() if zscore else np.ptp(values)) or 1.0
        self.scaled_ = scaled & (self.scaling is not None)
        return self

    def _tamed(self, values: np.ndarray, index: int) -> np.ndarray:
        if self.fill:
            extreme = np.clip(values, self.lowest_[index], self.highest_[index])
            values = np.where(np.abs(values) >= np.float32(LARGEST), extreme, values)
            values = np.where(np.isnan(values), self.fillers_[index], values)
        if self.logarithm and self.columns_.names[index] not in self.columns_.categories:
            values = np.copysign(np.log1p(np.abs(values)), values)
        return values

    def transform(self, X: Table) -> np.ndarray:
        check_is_fitted(self)
        matrix = self.columns_.encode(checked_frame(self, X, reset=False))
        prepared = np.empty((len(matrix), len(self.sources_)), np.float32, order="F")
        edges = np.searchsorted(self.sources_, np.arange(matrix.shape[1] + 1))
        for index, name in enumerate(self.columns_.names):
            values, out = matrix[:, index], prepared[:, edges[index] : edges[index + 1]]
            if self.encoding == "onehot" and name in self.columns_.categories:
                out.T[:] = np.arange(out.shape[1], dtype=np.float32)[:, None] == values
                continue
            values = self._tamed(values, index)
            if self.scaled_[index]:
                values = ((values - self.offsets_[index]) / self.scales_[index]).clip(
                    -SCALED_LIMIT, SCALED_LIMIT
                )
            out[:, 0] = values
        return np.ascontiguousarray(prepared)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """Output names; a one-hot column is `name=category`."""
        check_is_fitted(self)
        expanded = self.columns_.categories if self.encoding == "onehot" else {}
        names: list[str] = []
        for name in self.columns_.names:
            names += [f"{name}={value}" for value in expanded[name]] if name in expanded else [name]
        return np.array(names, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
