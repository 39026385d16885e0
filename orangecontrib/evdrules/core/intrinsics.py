"""Two processor instructions that Numba does not expose."""

from typing import Any

from llvmlite import ir
from numba import extending
from numba.core import cgutils, types

# An intrinsic is called without its first parameter, which type checkers cannot follow.
intrinsic: Any = extending.intrinsic


@intrinsic
def popcount(_typing: Any, word: Any) -> Any:
    """The number of bits set in an integer."""
    return word(word), lambda _context, builder, _signature, args: builder.ctpop(args[0])


@intrinsic
def prefetch(_typing: Any, array: Any, index: Any) -> Any:
    """Start loading `array[index]` into the cache. Harmless if the index is out of bounds."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        offset = context.cast(builder, args[1], index, types.intp)
        address = builder.bitcast(builder.gep(data, [offset]), cgutils.voidptr_t)
        int32 = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, int32, int32, int32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, int32(0), int32(3), int32(1)])  # read, keep, data
        return context.get_dummy_value()

    return types.void(array, index), generate
