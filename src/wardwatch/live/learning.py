"""A new site's learning period, which goes on across restarts."""

import json
from io import BytesIO
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import numpy as np
import polars as pl

from wardwatch.capture.packets import SECOND
from wardwatch.errors import InputError
from wardwatch.files import replacing
from wardwatch.flows.traffic import Traffic
from wardwatch.site.folder import Site
from wardwatch.site.learned import History
from wardwatch.site.learning import Lesson
from wardwatch.site.ordinary_flows import ENDS

_LONGEST_GAP = 3600 * SECOND  # of a longer silence, only this much counts as time learned


class LearningPeriod:
    """Counts event time while the sensor runs."""

    def __init__(self, site: Site, folder: Path, days: float) -> None:
        self._path, self._wanted = folder / "learning.zip", int(days * 86_400 * SECOND)
        self._learned = self._through = self._start = 0
        self._lesson = Lesson(site, self._load())

    @property
    def has_begun(self) -> bool:
        return self._start > 0

    @property
    def is_over(self) -> bool:
        return self._learned >= self._wanted

    @property
    def span(self) -> range:
        """In nanoseconds. It starts early, as a flow's first packet comes before its report."""
        return range(self._start - _LONGEST_GAP, self._through)

    def advance(self, traffic: Traffic) -> None:
        self._lesson.advance(traffic)
        if self.is_over or not len(traffic.metered.activity):
            return
        times = np.sort(traffic.metered.activity["last"])
        self._start = self._start or int(times[0])
        times = times[times > self._through]  # a folder's last hour is read again after a restart
        if len(times):
            learned = (
                self._learned
                + np.diff(times, prepend=self._through or times[0]).clip(max=_LONGEST_GAP).cumsum()
            )
            end = min(int(learned.searchsorted(self._wanted)), len(times) - 1)
            self._learned, self._through = int(learned[end]), int(times[end])

    def tidy(self) -> None:
        """Join the many small parts that a quiet network leaves."""
        self._lesson.flows.rows()

    def history(self) -> History:
        """Up to the period's end, although the run of ticks in hand may reach beyond it."""
        return History(
            [],
            self._lesson.hours().filter(pl.col("first") < self._through),
            self._lesson.flows.rows().filter(pl.col(f"{ENDS}first") < self._through),
        )

    def prolong(self, days: float) -> None:
        self._wanted = self._learned + int(days * 86_400 * SECOND)

    def save(self) -> None:
        if not self.has_begun:
            return
        with replacing(self._path, private=True) as partial, ZipFile(partial, "w") as archive:
            archive.writestr("times.json", json.dumps([self._start, self._through, self._learned]))
            for name, table in (("hours", self._lesson.hours()), ("flows", self._lesson.flows.rows())):
                table.write_parquet(content := BytesIO())
                archive.writestr(f"{name}.parquet", content.getvalue())

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)

    def _load(self) -> History | None:
        if not self._path.exists():
            return None
        try:
            with ZipFile(self._path) as archive:
                self._start, self._through, self._learned = json.loads(archive.read("times.json"))
                return History(
                    [], *(pl.read_parquet(archive.read(f"{name}.parquet")) for name in ("hours", "flows"))
                )
        except (BadZipFile, LookupError, ValueError, pl.exceptions.PolarsError) as error:
            raise InputError(
                f"{self._path} is damaged ({error}); delete it to start learning again"
            ) from None
