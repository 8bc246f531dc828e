"""Holds an estimator's settings to their annotations, so that a bad one gets a message that names it."""

import dataclasses
from functools import cache
from typing import Annotated, Any, Protocol, dataclass_transform, get_type_hints, runtime_checkable

import numpy as np
from pydantic import Field, InstanceOf, TypeAdapter, ValidationError
from sklearn.utils import check_random_state

from wardwatch.errors import InputError

Count = Annotated[int, Field(ge=1)]
Whole = Annotated[int, Field(ge=0)]
# Far beyond any useful layer or batch, and short of exhausting memory.
Size = Annotated[int, Field(ge=1, le=8192)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Share = Annotated[float, Field(gt=0, le=1)]
Portion = Annotated[float, Field(ge=0, lt=1)]
Seed = Annotated[int, Field(ge=0, lt=2**32)] | InstanceOf[np.random.RandomState] | None
Jobs = Annotated[int, Field(ge=1)] | Annotated[int, Field(le=-1)] | None


@runtime_checkable
class Fittable(Protocol):
    def fit(self, X: Any, y: Any) -> Any: ...


@dataclass_transform(kw_only_default=True, eq_default=False)
def settings(cls: type) -> Any:
    """Gives an estimator the constructor that scikit-learn asks for, from its annotated attributes."""
    return dataclasses.dataclass(cls, kw_only=True, eq=False, repr=False)


@cache
def _checkers(cls: Any) -> dict[str, TypeAdapter]:
    hints = get_type_hints(cls, include_extras=True)
    return {field.name: TypeAdapter(hints[field.name]) for field in dataclasses.fields(cls)}


def check_settings(estimator: Any) -> None:
    for name, checker in _checkers(estimator.__class__).items():
        value = getattr(estimator, name)
        try:
            checker.validate_python(value.item() if isinstance(value, np.generic) else value, strict=True)
        except ValidationError as error:
            reason = error.errors()[0]["msg"].replace("Input", "it", 1)
            raise InputError(f"{name} cannot be {value!r}: {reason}") from None


def inherited(estimator: Any, parent: Any) -> dict[str, Any]:
    """The values of the settings that `estimator` has from the class `parent`."""
    return {field.name: getattr(estimator, field.name) for field in dataclasses.fields(parent)}


def draw_seed(random_state: Seed) -> int:
    return int(check_random_state(random_state).randint(2**31))
