"""Single instructions that Numba does not offer. As in lanes.py, each body says what it means."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.np.arrayobj import populate_array

from ...support.arrays import Array
from .primitives import INT32, INT64, Call, emits, is_flat

SCRATCH = 64


def item(array: Array, index: Any) -> Any:
    """array.flat[index], with no time spent on negative indices."""
    return array.flat[index]


@emits(item, lambda array, _: array.dtype if is_flat(array) else None)
def _(call: Call) -> Any:
    return call.context.unpack_value(call.builder, call.types[0].dtype, call.address())


def set_item(array: Array, index: int, value: Any) -> None:
    array.flat[index] = value


@emits(set_item, lambda array, *_: types.none if is_flat(array, written=True) else None)
def _(call: Call) -> None:
    dtype = call.types[0].dtype
    call.context.pack_value(call.builder, dtype, call.scalar(2, dtype), call.address())


def copy_items(source: Array, start: int, target: Array, place: int, count: int) -> None:
    """Between two arrays of one dtype that do not overlap."""
    target.flat[place : place + count] = source.flat[start : start + count]


def _copy_type(source: Any, _: Any, target: Any, *__: Any) -> Any:
    fits = is_flat(source) and is_flat(target, written=True) and source.dtype == target.dtype
    return types.none if fits else None


@emits(copy_items, _copy_type)
def _(call: Call) -> None:
    size = call.context.get_abi_sizeof(call.context.get_data_type(call.types[0].dtype))
    cgutils.raw_memcpy(call.builder, call.address(2), call.address(0), call.scalar(4), size)


def prefetch(array: Array, index: int) -> None:
    """Start bringing array.flat[index] into the cache. Any index is harmless."""


@emits(prefetch, types.none)
def _(call: Call) -> None:
    address = call.builder.bitcast(call.address(), cgutils.voidptr_t)
    call.intrinsic("llvm.prefetch.p0", ir.VoidType(), address, INT32(0), INT32(3), INT32(1))


def scratch() -> Array:
    """SCRATCH integers of any value, which last until the calling function returns."""
    return np.empty(SCRATCH, np.int64)


@emits(scratch, types.int64[::1])
def _(call: Call) -> Any:
    with call.builder.goto_entry_block():
        data = call.builder.alloca(INT64, SCRATCH)
    array = call.context.make_array(call.result)(call.context, call.builder)
    return populate_array(array, data, [INT64(SCRATCH)], [INT64(8)], INT64(8), None)._getvalue()


def lowest_bit(bits: int) -> int:
    """The place of the lowest bit that is set, or 64."""
    return (int(bits) & -int(bits)).bit_length() - 1 if bits else 64


@emits(lowest_bit, types.int64)
def _(call: Call) -> Any:
    return call.builder.cttz(call.scalar(0), ir.IntType(1)(0))


def count_bits(bits: int) -> int:
    return (int(bits) % 2**64).bit_count()


@emits(count_bits, types.int64)
def _(call: Call) -> Any:
    return call.builder.ctpop(call.scalar(0))


def signed(number: Any) -> int:
    """Numba's `int` leaves an unsigned number unsigned, and then its differences are floats."""
    return int(number)


@emits(signed, types.int64)
def _(call: Call) -> Any:
    return call.scalar(0)
