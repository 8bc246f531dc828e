"""The model file: a zip archive of data, whose loading runs no code from it.

`manifest.json` holds the version and each stored object's structure. Arrays are in `arrays.safetensors`,
LightGBM's trees in its own text form, and scikit-learn's compiled parts in `objects.skops`.
"""

import dataclasses
import json
import math
import sys
import zipfile
import zlib
from collections.abc import Mapping
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from wardwatch.errors import InputError
from wardwatch.files import replacing

FORMAT, VERSION = "wardwatch-model", 1
MANIFEST, ARRAYS, OBJECTS = "manifest.json", "arrays.safetensors", "objects.skops"
MAX_UNPACKED_BYTES = 4 << 30
OWN_PACKAGE = "wardwatch.learning."
ALLOWED_PACKAGES = (OWN_PACKAGE, "sklearn.", "imblearn.", "lightgbm.sklearn")
COLLECTIONS = {"tuple": tuple, "set": set, "frozenset": frozenset}


def _is_record(kind: type) -> bool:
    """Whether instances are stored as their attributes: our own records, and any estimator."""
    if not kind.__module__.startswith(ALLOWED_PACKAGES):
        return False
    plain = dataclasses.is_dataclass(kind) or issubclass(kind, tuple)
    return hasattr(kind, "get_params") or (plain and kind.__module__.startswith(OWN_PACKAGE))


def _allowed_class(name: str) -> type:
    module, _, attribute = name.rpartition(".")
    kind = getattr(import_module(module), attribute) if module.startswith(ALLOWED_PACKAGES) else None
    if not (isinstance(kind, type) and kind.__module__.startswith(ALLOWED_PACKAGES)):
        raise ValueError(f"it holds {name}, which a model may not")
    return kind


class _Writer:
    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        self.files: dict[str, bytes] = {}
        self.foreign: list[object] = []
        self._array_names: dict[int, tuple[str, np.ndarray]] = {}

    def _array(self, array: np.ndarray) -> dict[str, Any]:
        if array.dtype.kind not in "biuf":
            return {
                "items": self.encode(array.ravel().tolist()),
                "dtype": array.dtype.str,
                "shape": array.shape,
            }
        name, _ = self._array_names.setdefault(id(array), (str(len(self._array_names)), array))
        self.arrays[name] = np.ascontiguousarray(array)
        return {"array": name, "shape": array.shape}

    def encode(self, value: Any) -> Any:
        kind = type(value)
        if kind is float and not math.isfinite(value):
            return {"float": repr(value)}
        if value is None or kind in (bool, int, float, str):
            return value
        if kind is list:
            return [self.encode(item) for item in value]
        if kind in COLLECTIONS.values():
            return {"collection": kind.__name__, "of": [self.encode(item) for item in value]}
        if kind is dict:
            return {"dict": [[self.encode(key), self.encode(item)] for key, item in value.items()]}
        if isinstance(value, np.generic):
            return {"scalar": self._array(np.asarray(value))}
        if kind is np.ndarray and value.dtype.kind in "biufUO":
            return self._array(value)
        if "lightgbm" in sys.modules and kind is sys.modules["lightgbm"].Booster:
            self.files[name := f"trees/{len(self.files)}.txt"] = value.model_to_string().encode()
            return {"lightgbm": name}
        if _is_record(kind):
            state = value._asdict() if hasattr(value, "_asdict") else vars(value)
            kept = {n: v for n, v in state.items() if not isinstance(getattr(kind, n, None), cached_property)}
            encoded = {name: self.encode(item) for name, item in kept.items()}
            return {"class": f"{kind.__module__}.{kind.__qualname__}", "state": encoded}
        self.foreign.append(value)
        return {"skops": len(self.foreign) - 1}


def _load_foreign(data: bytes) -> list[Any]:
    import skops.io

    untrusted = skops.io.get_untrusted_types(data=data)
    for name in untrusted:
        if name not in ("numpy.dtype", "collections.OrderedDict", "collections.defaultdict"):
            _allowed_class(name)
    return list(skops.io.loads(data, trusted=untrusted))


def save_objects(objects: Mapping[str, object], path: Path) -> None:
    """Write named objects: estimators, our own records, arrays and plain values, nested in any way."""
    writer = _Writer()
    manifest = {
        "format": FORMAT,
        "version": VERSION,
        "objects": {n: writer.encode(v) for n, v in objects.items()},
    }
    files = {
        MANIFEST: json.dumps(manifest).encode(),
        ARRAYS: safetensors.numpy.save(writer.arrays),
        **writer.files,
    }
    if writer.foreign:
        import skops.io

        files[OBJECTS] = skops.io.dumps(writer.foreign)
        try:
            _load_foreign(files[OBJECTS])
        except ValueError as error:
            raise InputError(f"cannot save this model: {error}") from None
    with replacing(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, compresslevel=1)


class ModelFile:
    """An opened model file. An object is built, and its libraries imported, only when it is asked for."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb") as stream:
            try:
                archive = zipfile.ZipFile(stream)
                if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
                    raise ValueError(f"it unpacks to more than {MAX_UNPACKED_BYTES >> 30} GB")
                self._files = {name: archive.read(name) for name in archive.namelist()}
                manifest = json.loads(self._files[MANIFEST])
                version, self._objects = (manifest["format"], manifest["version"]), manifest["objects"]
            except (
                zipfile.BadZipFile,
                zlib.error,
                OSError,
                EOFError,
                ValueError,
                LookupError,
                TypeError,
                RuntimeError,
            ) as error:
                raise self._damaged(error) from None
        if version != (FORMAT, VERSION):
            raise InputError(
                f"{path} is version {version[1]} of the model format, and this Wardwatch reads version "
                f"{VERSION}; train the model again"
            )

    def _damaged(self, error: Exception) -> InputError:
        return InputError(f"{self.path} is not a Wardwatch model, or is damaged ({str(error)[:200]})")

    def load(self, name: str) -> Any:
        try:
            return self._decode(self._objects[name])
        except Exception as error:  # each library has its own errors for data that is not what it should be
            raise self._damaged(error) from None

    @cached_property
    def _arrays(self) -> dict[str, np.ndarray]:
        return safetensors.numpy.load(self._files[ARRAYS])

    @cached_property
    def _foreign(self) -> list[Any]:
        return _load_foreign(self._files[OBJECTS])

    def _record(self, name: str, encoded: dict[str, Any]) -> Any:
        kind = _allowed_class(name)
        if not _is_record(kind) or any(callable(getattr(kind, attribute, None)) for attribute in encoded):
            raise ValueError(f"it holds a {name} that a model may not")
        state = {attribute: self._decode(item) for attribute, item in encoded.items()}
        if issubclass(kind, tuple):
            return kind(**state)
        record: Any = object.__new__(kind)
        vars(record).update(state)
        if dataclasses.is_dataclass(kind):
            if absent := [
                field.name for field in dataclasses.fields(kind) if not hasattr(record, field.name)
            ]:
                raise ValueError(f"its {kind.__name__} has no {absent[0]}")
            if hasattr(record, "check"):
                record.check()
        return record

    def _decode(self, node: Any) -> Any:
        match node:
            case list():
                return [self._decode(item) for item in node]
            case {"float": text}:
                return float(text)
            case {"collection": kind, "of": items}:
                return COLLECTIONS[kind](self._decode(items))
            case {"dict": pairs}:
                return dict(self._decode(pairs))
            case {"scalar": array}:
                return self._decode(array)[()]
            case {"array": name, "shape": shape}:
                return self._arrays[name].reshape(shape).copy()
            case {"items": items, "dtype": dtype, "shape": shape}:
                return np.fromiter(self._decode(items), object, len(items)).astype(dtype).reshape(shape)
            case {"lightgbm": name}:
                return import_module("lightgbm").Booster(model_str=self._files[name].decode())
            case {"class": name, "state": state}:
                return self._record(name, state)
            case {"skops": index}:
                return self._foreign[index]
            case dict():
                raise ValueError("its manifest has an entry of no known kind")
        return node
