"""Asks the processor to fetch a table's rows before they are needed. Flow tables are larger than its cache."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, overload

from wardwatch.kernels import Int, Table

_OPTIONS: Any = {"_nrt": False, "forceinline": True}
_CACHE_LINE = 64
_INT32, _POINTER = ir.IntType(32), ir.IntType(8).as_pointer()
_TO_WRITE_AND_KEEP_DATA = [_INT32(1), _INT32(3), _INT32(1)]


def prefetch(table: Table, row: Int) -> None:
    """Only a hint: it reads nothing, so the row need not exist."""


@intrinsic
def _prefetch(_: Any, table: Any, row: Any) -> tuple[Any, Callable[..., Any]]:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows = context.make_array(table)(context, builder, arguments[0]).data
        start = builder.bitcast(builder.gep(rows, [arguments[1]]), _POINTER)
        kind = ir.FunctionType(ir.VoidType(), [_POINTER, _INT32, _INT32, _INT32])
        hint = get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        size = context.get_abi_sizeof(context.get_data_type(table.dtype))
        for offset in {*range(0, size, _CACHE_LINE), (size - 1) * (size > 8)}:
            builder.call(hint, [builder.gep(start, [_INT32(offset)]), *_TO_WRITE_AND_KEEP_DATA])
        return context.get_dummy_value()

    return types.none(table, types.int64), generate


@overload(prefetch, jit_options=_OPTIONS)
def _compiled_prefetch(table: Table, row: Int) -> Callable[[Table, Int], None]:
    def call(table: Table, row: Int) -> None:
        _prefetch(table, row)  # type: ignore[call-arg]

    return call
