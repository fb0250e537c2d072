"""Processor instructions for kernels, which numba does not offer. LLVM supplies them on every processor."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


@intrinsic
def _popcount(_: Any, bits: Any) -> tuple[Any, Callable[..., Any]]:
    return bits(bits), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


@intrinsic
def _prefetch(_: Any, array: Any, index: Any) -> tuple[Any, Callable[..., Any]]:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        start = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(start, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        read, keep, data = map(cgutils.int32_t, (0, 3, 1))
        builder.call(builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind), [address, read, keep, data])

    return types.void(array, types.int64), generate


popcount: Callable[..., Any] = _popcount
"""`popcount(bits)`: how many bits are set."""
prefetch: Callable[..., Any] = _prefetch
"""`prefetch(array, index)`: start fetching an element of a contiguous array into the cache. Any index is safe."""
