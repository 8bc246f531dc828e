"""How Python becomes machine code: the decorators of every Numba kernel, and their cache."""

import hashlib
import os
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
import platformdirs
from numba.core import event
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])
Bytes: TypeAlias = np.ndarray[Any, np.dtype[np.uint8]]
Table: TypeAlias = Any  # a NumPy array, most often of records, whose fields mypy cannot know
Record: TypeAlias = Any  # one row of a Table; writing to it writes to the table
Int: TypeAlias = Any  # a Python or NumPy integer, which are one type once compiled

# Kernels allocate nothing, so they can do without reference counts, which would cost more than a packet does.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}
_CONFIG: Any = numba.config
_PACKAGE = Path(__file__).parent
_OWN_IMPORT = re.compile(r"^from wardwatch\.([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile a function for Python to call. It runs without the GIL, and is given every array that it fills."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    if compiled is not function:  # which it is under NUMBA_DISABLE_JIT
        cast(Any, compiled)._cache = _KernelCache(function)
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """Let kernels call a function. Called from Python it stays plain Python."""
    return register_jitable(forceinline=True, no_cfunc_wrapper=True, **_OPTIONS)(function)


def subroutine(function: Function) -> Function:
    """Like `inline`, for a function that is large or has many callers, and would take long to compile into each."""
    return register_jitable(no_cfunc_wrapper=True, **_OPTIONS)(function)


def paste(function: Function) -> Function:
    """For a function with one caller, on the way from a kernel to much other code.

    Numba compiles all that a function calls once more with it. Pasting it into its caller saves that round.
    """
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


def record(**fields: str) -> np.dtype:
    """The type of a table's rows."""
    row = _PlainRow if _CONFIG.DISABLE_JIT else np.record
    return np.dtype((row, np.dtype(list(fields.items()), align=True)))


class _PlainRow(np.record):  # type: ignore[misc]
    """A row as plain Python sees it. As in a kernel, a field such as `flags` hides NumPy's own attribute."""

    def __getattribute__(self, name: str) -> Any:
        is_field = name in np.void.__getattribute__(self, "dtype").fields
        return np.void.__getitem__(self, name) if is_field else super().__getattribute__(name)


class _KernelCache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        outer_folder = _CONFIG.CACHE_DIR
        _CONFIG.CACHE_DIR = str(_cache_folder(Path(function.__code__.co_filename)))
        try:
            super().__init__(function)
        finally:
            _CONFIG.CACHE_DIR = outer_folder

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Numba's own first imports its whole compiler, which would be a third of a small scan's time."""
        return cast(Any, self)._load_overload(sig, target_context)


@cache
def _cache_folder(source: Path) -> Path:
    """Numba's own cache key misses the files that a kernel imports, and whether bounds are checked."""
    sources, unread = {source}, [source]
    while unread:
        imported = _own_imports(unread.pop()) - sources
        sources |= imported
        unread += imported
    key = hashlib.sha256(f"{numba.__version__} {_CONFIG.BOUNDSCHECK}".encode())
    for path in sorted(sources):
        key.update(path.read_bytes())
    return _cache_root() / key.hexdigest()[:16]


@cache
def _own_imports(source: Path) -> frozenset[Path]:
    candidates = set()
    for module, names in _OWN_IMPORT.findall(source.read_text(encoding="utf-8")):
        path = _PACKAGE.joinpath(*module.split("."))
        candidates |= {path.with_suffix(".py"), *(path / f"{name}.py" for name in re.findall(r"\w+", names))}
    return frozenset(path for path in candidates if path.is_file())


@cache
def _cache_root() -> Path:
    root = Path(_CONFIG.CACHE_DIR or platformdirs.user_cache_path("wardwatch"))
    nearest = next(folder for folder in (root, *root.parents) if os.access(folder, os.F_OK))
    # A cache holds code, so an account with no home gets a private folder and never a shared one.
    return root if os.access(nearest, os.W_OK) else Path(tempfile.mkdtemp(prefix="wardwatch-"))


@contextmanager
def on_first_compilation(tell: Callable[[], object]) -> Iterator[None]:
    """Call `tell` when, inside this block, a kernel is first found missing from the cache."""
    tell_once = cache(tell)

    class Listener(event.Listener):
        def on_start(self, _: event.Event) -> None:
            tell_once()

        def on_end(self, _: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
