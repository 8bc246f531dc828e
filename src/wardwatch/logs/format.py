"""What each format of log has to offer."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from typing import ClassVar

import polars as pl

from wardwatch.logs.harvest import Harvest
from wardwatch.readers.names import name_key


class Format(ABC):
    """One is made for each file, and may remember what the file's earlier rows showed."""

    # Each column that is read, with its other spellings. Case and punctuation do not matter.
    spellings: ClassVar[Mapping[str, str]]
    needed: ClassVar[tuple[str, ...]]  # the columns by which the format is recognised
    nested: ClassVar[Mapping[str, pl.DataType]] = {}  # the types of those that are objects in JSON
    numbers: ClassVar[Collection[str]] = ()  # those that may come as floats
    # Each key takes time in JSON, so the `unusual` columns are not looked for until a row lacks the `usual` one.
    usual: ClassVar[str] = ""
    unusual: ClassVar[Collection[str]] = ()

    @abstractmethod
    def read(self, cells: pl.DataFrame, harvest: Harvest) -> None:
        """`cells` has every column of `spellings` as text or one of those types. It is null where the log has none."""

    @classmethod
    def meanings(cls, names: Collection[str]) -> dict[str, str]:
        """The log's own name for each column that it has."""
        by_key = {name_key(name): name for name in reversed(list(names))}
        return {
            meaning: by_key[key]
            for meaning, others in cls.spellings.items()
            for key in map(name_key, reversed((others or meaning).split()))
            if key in by_key
        }

    @classmethod
    def fits(cls, names: Collection[str]) -> bool:
        return cls.meanings(names).keys() >= set(cls.needed)
