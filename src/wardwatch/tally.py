"""Adds up rows by key across batches, in bounded memory."""

from collections.abc import Sequence

import polars as pl

from wardwatch.grouping import add_up


class Tally:
    """Keeps the earliest `first`, the latest `last` and the sums of each key. Over the cap, the oldest go."""

    def __init__(
        self, keys: Sequence[str], sums: Sequence[str] = (), *, cap: int, keep: Sequence[str] = ()
    ) -> None:
        """Rows that are true in the `keep` columns go last."""
        self._keys, self._sums, self._cap, self._keep = list(keys), list(sums), cap, list(keep)
        self._parts: list[pl.DataFrame] = []
        self.evicted = 0

    def add(self, rows: pl.LazyFrame) -> None:
        part = rows.select(*self._keys, "first", "last", *self._sums).collect(engine="in-memory")
        if part.height or not self._parts:
            self._parts.append(self._merged(part))
        if sum(part.height for part in self._parts) > self._cap * 3 // 2 or len(self._parts) > 256:
            self.rows()

    def rows(self) -> pl.DataFrame:
        if len(self._parts) > 1 or self._parts[0].height > self._cap:
            merged = self._merged(pl.concat(self._parts, rechunk=True))
            if merged.height > self._cap:
                self.evicted += merged.height - self._cap
                merged = merged.top_k(self._cap, by=[*self._keep, "last"])
            self._parts = [merged]
        return self._parts[0]

    def take(self, condition: pl.Expr) -> pl.DataFrame:
        """Remove and return some rows."""
        rows = self.rows()
        self._parts = [rows.filter(~condition)]
        return rows.filter(condition)

    def forget(self, before: int) -> None:
        if self._parts:
            self.take(pl.col("last") < before)

    def _merged(self, rows: pl.DataFrame) -> pl.DataFrame:
        return add_up(rows, self._keys, least=["first"], most=["last"], sums=self._sums)
