"""Eight numbers at a time, so that a kernel treats a row of a sensor window as one value.

Numba vectorises only long loops, and a window is five cells wide. This adds vectors with the usual operators,
which LLVM maps to whatever the processor has. A scalar beside a vector takes the vector's type. Each
function's body says what it means in NumPy, and runs uncompiled; the function after it emits the instruction.

No load or store has a mask, since those are fast only with AVX-512. Arrays are padded instead.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from ...support.arrays import Array
from .primitives import DOUBLES, INT32, INT64, LANES, MASK, SINGLES, WORDS, Call, Vector, emits, is_flat

__all__ = ["LANES"]

Lanes = Any  # LANES of float32, float64, uint32 or bool
_OF_DTYPE = {types.float32: SINGLES, types.float64: DOUBLES, types.uint32: WORDS, types.int32: WORDS}


def _widest(*args: Any) -> Any:
    """The type of the vectors among the arguments, if there are any."""
    return DOUBLES if DOUBLES in args else next((arg for arg in args if isinstance(arg, Vector)), None)


def _suffix(vector: Vector) -> str:
    return f"v{LANES}{vector.llvm.element.intrinsic_name}"


def _operator(function: Any, on_floats: str, on_words: str = "") -> None:
    """An operator: the name of its instruction on each kind of vector, or the sign of a comparison."""
    compares = not on_floats.isalpha() and not on_words

    def result(*args: Any) -> Any:
        return MASK if compares and _widest(*args) is not None else _widest(*args)

    @emits(function, result, (Vector, Vector), (Vector, types.Number), (types.Number, Vector))
    def _(call: Call) -> Any:
        vector = _widest(*call.types)
        left, right, floats = call.lanes(0, vector), call.lanes(1, vector), vector in (SINGLES, DOUBLES)
        if compares:
            return (call.builder.fcmp_ordered if floats else call.builder.icmp_unsigned)(
                on_floats, left, right
            )
        return getattr(call.builder, on_floats if floats else on_words)(left, right)


for _function, *_instructions in (
    (operator.add, "fadd", "add"),
    (operator.sub, "fsub", "sub"),
    (operator.mul, "fmul", "mul"),
    (operator.truediv, "fdiv"),
    (operator.and_, "", "and_"),
    (operator.or_, "", "or_"),
    (operator.xor, "", "xor"),
    (operator.rshift, "", "lshr"),
    (operator.gt, ">"),
    (operator.ge, ">="),
    (operator.lt, "<"),
    (operator.le, "<="),
    (operator.eq, "=="),
):
    _operator(_function, *_instructions)


@emits(operator.invert, _widest, (Vector,))
def _(call: Call) -> Any:
    return call.builder.not_(call.values[0])


@emits(abs, _widest, (Vector,))
def _(call: Call) -> Any:
    return call.intrinsic(f"llvm.fabs.{_suffix(call.result)}", call.result.llvm, call.values[0])


@emits(operator.getitem, lambda lanes, _: getattr(_widest(lanes), "dtype", None), (Vector, types.Integer))
def _(call: Call) -> Any:
    return call.builder.extract_element(*call.values)


def load(array: Array, start: int) -> Lanes:
    """array.flat[start : start + LANES], of floats or 32-bit integers. The memory must be there."""
    values = array.take(start + np.arange(LANES), mode="clip")
    return values if values.dtype.kind == "f" else values.view(np.uint32)


@emits(load, lambda array, _: _OF_DTYPE.get(array.dtype) if is_flat(array) else None)
def _(call: Call) -> Any:
    return call.builder.load(call.builder.bitcast(call.address(), call.result.llvm.as_pointer()), align=4)


class _PlainStore(ir.StoreInstr):
    """LLVM would turn a load, a choice and a store into a masked store, which is very slow on AMD's chips."""

    def descr(self, words: list[str]) -> None:
        super().descr(words)
        words[-1] = words[-1].replace("store", "store volatile", 1)


def store(array: Array, start: int, values: Lanes) -> None:
    """Into array.flat[start : start + LANES]: floats of either width, words, or a mask as bytes."""
    array.flat[start : start + LANES] = values


@emits(store, lambda array, *_: types.none if is_flat(array, written=True) else None)
def _(call: Call) -> None:
    stored = ir.VectorType(call.context.get_data_type(call.types[0].dtype), LANES)
    address = call.builder.bitcast(call.address(), stored.as_pointer())
    call.builder.store(call.converted(call.values[2], stored), address, align=1).__class__ = _PlainStore


def store_in_turn(array: Array, start: int, count: int, columns: tuple[Lanes, ...]) -> None:
    """Lane 0 of each vector, then lane 1 of each, and so on for `count` lanes, which must be a constant."""
    array.flat[start : start + count * len(columns)] = np.transpose(columns)[:count].ravel()


@emits(store_in_turn, lambda array, *_: types.none if is_flat(array, written=True) else None)
def _(call: Call) -> None:
    builder, columns = call.builder, cgutils.unpack_tuple(call.builder, call.values[3])
    size, table = len(columns), ir.VectorType(call.types[3][0].llvm.element, LANES * len(columns))(None)
    for lane, column in np.ndindex(LANES, size):
        value = builder.extract_element(columns[column], INT32(lane))
        table = builder.insert_element(table, value, INT32(lane * size + column))
    spare = cgutils.alloca_once_value(builder, table)  # which the optimiser removes
    cgutils.raw_memcpy(
        builder, call.address(), spare, call.scalar(2), size * call.types[0].dtype.bitwidth // 8
    )


def packed(numbers: tuple[float, ...]) -> Lanes:
    """Up to LANES numbers as float32. Any other lanes hold 0."""
    return np.array([*numbers, *[0] * (LANES - len(numbers))], np.float32)


@emits(packed, SINGLES)
def _(call: Call) -> Any:
    lanes = SINGLES.llvm(None)
    for lane, number in enumerate(cgutils.unpack_tuple(call.builder, call.values[0])):
        single = call.context.cast(call.builder, number, call.types[0][lane], types.float32)
        lanes = call.builder.insert_element(lanes, single, INT32(lane))
    return lanes


def repeat(value: float, like: Array) -> Lanes:
    """A value in every lane, with the type that `load` gives for this array."""
    return np.full(LANES, value, like.dtype)


@emits(repeat, lambda _, like: _OF_DTYPE.get(like.dtype))
def _(call: Call) -> Any:
    return call.lanes(0, call.result)


def lane_numbers() -> Lanes:
    return np.arange(LANES, dtype=np.uint32)


@emits(lane_numbers, WORDS)
def _(call: Call) -> Any:
    return WORDS.llvm(list(range(LANES)))


def between(start: int, stop: int) -> Lanes:
    """A mask of the lanes from `start` to before `stop`, which fit in 32 bits."""
    return (start <= np.arange(LANES)) & (np.arange(LANES) < stop)


@emits(between, MASK)
def _(call: Call) -> Any:
    numbers, compare = WORDS.llvm(list(range(LANES))), call.builder.icmp_signed
    return call.builder.and_(
        compare("<=", call.lanes(0, WORDS), numbers), compare("<", numbers, call.lanes(1, WORDS))
    )


def where(mask: Lanes, chosen: Lanes, other: Lanes) -> Lanes:
    """Between two scalars, lanes of a mask give float32."""
    either: Any = np.where(mask, chosen, other)
    return either if np.ndim(chosen) or np.ndim(other) else either.astype(np.float32)


@emits(where, lambda _, *values: SINGLES if _widest(*values) is None else _widest(*values))
def _(call: Call) -> Any:
    return call.builder.select(call.values[0], call.lanes(1, call.result), call.lanes(2, call.result))


def clip(values: Lanes, low: float, high: float) -> Lanes:
    """Of lanes or of one float. NaN gives `low`."""
    return np.fmin(np.fmax(values, low), high)


@emits(clip, lambda values, *_: values)
def _(call: Call) -> Any:
    value, convert = call.values[0], call.lanes if isinstance(call.result, Vector) else call.scalar
    for sign, bound in ((">", convert(1, call.result)), ("<", convert(2, call.result))):
        value = call.builder.select(call.builder.fcmp_ordered(sign, value, bound), value, bound)
    return value


def bits_of(mask: Lanes) -> int:
    """A mask as an integer, with lane 0 in the lowest bit."""
    return int(np.packbits(mask, bitorder="little")[0])


@emits(bits_of, types.int64)
def _(call: Call) -> Any:
    return call.builder.zext(call.builder.bitcast(call.values[0], ir.IntType(LANES)), INT64)


def multiply_add(left: Lanes, right: Lanes, addend: Lanes) -> Lanes:
    """Rounded once when compiled, on every processor."""
    return left * right + addend


@emits(multiply_add, _widest)
def _(call: Call) -> Any:
    vector = call.result
    return call.intrinsic(
        f"llvm.fma.{_suffix(vector)}", vector.llvm, *(call.lanes(n, vector) for n in range(3))
    )


def sqrt(values: Lanes) -> Lanes:
    return np.sqrt(values)


@emits(sqrt, _widest)
def _(call: Call) -> Any:
    return call.intrinsic(f"llvm.sqrt.{_suffix(call.result)}", call.result.llvm, call.values[0])


def rough_log2(values: Lanes) -> Lanes:
    """log2 of positive normal floats, with straight lines between the powers of two; good to 1e-5."""
    mantissas, exponents = np.frexp(values)
    return (exponents + 2 * mantissas - 2).astype(values.dtype)


@emits(rough_log2, _widest)
def _(call: Call) -> Any:
    builder, vector, wide = call.builder, call.result, ir.VectorType(INT64, LANES)
    if vector == SINGLES:
        words, one, shift = builder.bitcast(call.values[0], WORDS.llvm), 127, 23
    else:  # the upper halves, since AVX2 cannot convert 64-bit integers
        halves = builder.lshr(builder.bitcast(call.values[0], wide), wide([32] * LANES))
        words, one, shift = builder.trunc(halves, WORDS.llvm), 1023, 20
    above_one = builder.sitofp(builder.sub(words, WORDS.llvm([one << shift] * LANES)), vector.llvm)
    return builder.fmul(above_one, vector.llvm([2.0**-shift] * LANES))


def as_floats(words: Lanes) -> Lanes:
    """Words, read as signed integers, in float32."""
    return words.view(np.int32).astype(np.float32)


@emits(as_floats, SINGLES)
def _(call: Call) -> Any:
    return call.builder.sitofp(call.values[0], SINGLES.llvm)


def reinterpret(values: Lanes) -> Lanes:
    """The bits of float32 numbers, or the numbers with these bits."""
    return values.view(np.float32) if values.dtype == np.uint32 else values.astype(np.float32).view(np.uint32)


@emits(reinterpret, lambda values: {SINGLES: WORDS, WORDS: SINGLES}.get(values))
def _(call: Call) -> Any:
    return call.builder.bitcast(call.values[0], call.result.llvm)
