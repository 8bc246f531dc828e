"""What a site has learned, in one file that is replaced whole: a zip of Parquet tables under a JSON manifest."""

import io
import json
import zipfile
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl
from pydantic import TypeAdapter

from wardwatch.baseline.baseline import Baseline
from wardwatch.baseline.habits import Habits
from wardwatch.baseline.roster import Roster
from wardwatch.devices.device import Device
from wardwatch.errors import InputError
from wardwatch.files import replacing

VERSION = 1
_DEVICES = TypeAdapter(list[Device])
_BASELINE_TABLES = ("rarity", "usual_evidence", "longest_silence")
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, ValueError, pl.exceptions.PolarsError)


@dataclass(frozen=True)
class History:
    """The ordinary traffic that a baseline is worked out from, kept so that learning can go on."""

    devices: list[Device]
    hours: pl.DataFrame
    flows: pl.DataFrame  # a sample, with features


class Learned:
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._archive = zipfile.ZipFile(io.BytesIO(path.read_bytes()))
            self._manifest = json.loads(self._archive.read("manifest.json"))
            if self._manifest["version"] > VERSION:
                raise InputError(f"{path} has format {self._manifest['version']}, from a later Wardwatch")
            self.method: str = self._manifest["method"]
            self.model_path = path.with_name(self._manifest["model"]) if self._manifest["model"] else None
        except InputError:
            raise
        except _DAMAGE as error:
            raise self._damaged(error) from None

    @cached_property
    def baseline(self) -> Baseline:
        return Baseline(
            Roster(*(self.table(f"roster/{name}") for name in Roster.__annotations__)),
            Habits(*(self.table(f"habits/{name}") for name in Habits.__annotations__)),
            trial_scores=self._manifest["trial_scores"],
            trial_hours=self._manifest["trial_hours"],
            **{name: self.table(name) for name in _BASELINE_TABLES},
        )

    @cached_property
    def devices(self) -> list[Device]:
        try:
            return _DEVICES.validate_json(self._archive.read("devices.json"))
        except _DAMAGE as error:
            raise self._damaged(error) from None

    @cached_property
    def history(self) -> History:
        return History(self.devices, self.table("hours"), self.table("flows"))

    def table(self, name: str, columns: list[str] | None = None) -> pl.DataFrame:
        try:
            return pl.read_parquet(self._archive.read(f"{name}.parquet"), columns=columns)
        except _DAMAGE as error:
            raise self._damaged(error) from None

    def _damaged(self, error: Exception) -> InputError:
        return InputError(f"{self._path} is damaged ({error}); restore it, or run `wardwatch learn --afresh`")


def save_learned(path: Path, baseline: Baseline, history: History, method: str, model: str | None) -> None:
    tables = {name: getattr(baseline, name) for name in _BASELINE_TABLES} | {
        "hours": history.hours,
        "flows": history.flows,
    }
    for part in ("roster", "habits"):
        tables |= {f"{part}/{name}": table for name, table in vars(getattr(baseline, part)).items()}
    manifest = {"version": VERSION, "method": method, "model": model}
    manifest |= {"trial_scores": baseline.trial_scores, "trial_hours": baseline.trial_hours}
    with replacing(path, private=True) as partial, zipfile.ZipFile(partial, "w") as archive:
        archive.writestr("manifest.json", json.dumps(manifest))
        archive.writestr("devices.json", _DEVICES.dump_json(history.devices), zipfile.ZIP_DEFLATED)
        for name, table in tables.items():
            table.write_parquet(content := io.BytesIO(), statistics=False)
            archive.writestr(f"{name}.parquet", content.getvalue())
