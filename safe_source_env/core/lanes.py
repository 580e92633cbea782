"""Eight numbers at a time, so that a kernel treats a row of a sensor window as one value.

Numba vectorises only long loops, and a window is five cells wide. This adds a vector type with the usual
operators, which LLVM maps to whatever the processor has. Each function's body says what it means in NumPy,
and runs when compiling is switched off; the function after it emits the instruction.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

from ..support.arrays import Array

LANES = 8
Lanes = Any  # LANES floats, unsigned integers or booleans; a scalar beside them is repeated


class _Vector(types.Type):
    def __init__(self, dtype: Any, element: Any) -> None:
        self.dtype, self.llvm = dtype, ir.VectorType(element, LANES)
        super().__init__(f"lanes({dtype})")


_FLOATS = _Vector(types.float64, ir.DoubleType())
_BITS = _Vector(types.uint64, ir.IntType(64))
_MASK = _Vector(types.boolean, ir.IntType(1))
_INT = ir.IntType(32)
register_model(_Vector)(lambda manager, vector: models.PrimitiveModel(manager, vector, vector.llvm))


class _Call:
    """One call of a primitive, while it is being compiled."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.builder, self.types, self.values = context, builder, signature.args, values

    def lanes(self, index: int, vector: _Vector) -> Any:
        """An argument as a vector; a scalar is repeated."""
        if isinstance(self.types[index], _Vector):
            return self.values[index]
        scalar = self.context.cast(self.builder, self.values[index], self.types[index], vector.dtype)
        first = self.builder.insert_element(vector.llvm(None), scalar, _INT(0))
        return self.builder.shuffle_vector(first, first, ir.VectorType(_INT, LANES)(None))

    def address(self) -> tuple[Any, Any]:
        """Of array.flat[start], from the first two arguments; and the vector type that is stored there."""
        data = self.context.make_array(self.types[0])(self.context, self.builder, self.values[0]).data
        stored = ir.VectorType(self.context.get_data_type(self.types[0].dtype), LANES)
        start = self.context.cast(self.builder, self.values[1], self.types[1], types.intp)
        return self.builder.bitcast(self.builder.gep(data, [start]), stored.as_pointer()), stored

    def packed(self) -> Any:
        """The first argument, a mask, as an integer with a bit a lane."""
        return self.builder.bitcast(self.values[0], ir.IntType(LANES))

    def intrinsic(self, name: str, result: Any, *values: Any) -> Any:
        kind = ir.FunctionType(result, [value.type for value in values])
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, kind, name), values)


def _emits(
    function: Any, result: Any, *patterns: tuple[Any, ...]
) -> Callable[[Callable[[_Call], Any]], None]:
    """Teach Numba `function`. `result` is its type, or gives it from the argument types (None: not ours)."""

    def register(emit: Callable[[_Call], Any]) -> None:
        def generic(_: Any, args: Any, __: Any) -> Any:
            returned = result if isinstance(result, types.Type) else result(*args)
            return None if returned is None else returned(*map(types.unliteral, args))

        infer_global(function)(type("Primitive", (AbstractTemplate,), {"generic": generic}))
        for pattern in patterns or [(types.VarArg(types.Any),)]:
            lower_builtin(function, *pattern)(lambda *call: emit(_Call(*call)))

    return register


def _vector_in(*args: Any) -> Any:
    return next((arg for arg in args if isinstance(arg, _Vector)), None)


def _operator(function: Any, on_floats: str, on_bits: str = "") -> None:
    """An operator: the name of its instruction on each kind of vector, or the sign of a comparison."""
    compares = not on_floats.isalpha() and not on_bits

    def result(*args: Any) -> Any:
        return _MASK if compares and _vector_in(*args) is not None else _vector_in(*args)

    @_emits(function, result, (_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector))
    def _(call: _Call) -> Any:
        vector = _vector_in(*call.types)
        left, right = call.lanes(0, vector), call.lanes(1, vector)
        if compares:
            return call.builder.fcmp_ordered(on_floats, left, right)
        return getattr(call.builder, on_floats if vector == _FLOATS else on_bits)(left, right)


for _function, *_instructions in (
    (operator.add, "fadd", "add"),
    (operator.sub, "fsub", "sub"),
    (operator.mul, "fmul", "mul"),
    (operator.truediv, "fdiv"),
    (operator.and_, "", "and_"),
    (operator.xor, "", "xor"),
    (operator.rshift, "", "lshr"),
    (operator.gt, ">"),
    (operator.ge, ">="),
    (operator.lt, "<"),
    (operator.le, "<="),
    (operator.eq, "=="),
):
    _operator(_function, *_instructions)


@_emits(
    operator.getitem, lambda lanes, _: getattr(_vector_in(lanes), "dtype", None), (_Vector, types.Integer)
)
def _(call: _Call) -> Any:
    return call.builder.extract_element(*call.values)


def lane_numbers() -> Lanes:
    return np.arange(LANES, dtype=np.uint64)


@_emits(lane_numbers, _BITS)
def _(call: _Call) -> Any:
    return _BITS.llvm(list(range(LANES)))


def between(start: int, stop: int) -> Lanes:
    """A mask of the lanes from `start` to before `stop`."""
    return (start <= np.arange(LANES)) & (np.arange(LANES) < stop)


@_emits(between, _MASK)
def _(call: _Call) -> Any:
    numbers, compare = _BITS.llvm(list(range(LANES))), call.builder.icmp_signed
    return call.builder.and_(
        compare("<=", call.lanes(0, _BITS), numbers), compare("<", numbers, call.lanes(1, _BITS))
    )


def load(array: Array, start: int, mask: Lanes, fill: float) -> Lanes:
    """From a contiguous float array, flat from `start`. Lanes outside `mask` hold `fill`."""
    return np.where(mask, array.take(start + np.arange(LANES), mode="clip").astype(np.float64), fill)


@_emits(load, _FLOATS)
def _(call: _Call) -> Any:
    (address, stored), fill = call.address(), call.lanes(3, _FLOATS)
    name = f"llvm.masked.load.v{LANES}{stored.element.intrinsic_name}.p0"
    values = call.intrinsic(
        name, stored, address, _INT(1), call.values[2], call.builder.fptrunc(fill, stored)
    )
    return call.builder.fpext(values, _FLOATS.llvm)


def store(array: Array, start: int, mask: Lanes, values: Lanes) -> None:
    """Into a contiguous array: floats as float64 or float32, a mask as bytes."""
    array.flat[start + np.flatnonzero(mask)] = values[mask]


@_emits(store, types.none)
def _(call: _Call) -> Any:
    (address, stored), values = call.address(), call.values[3]
    if values.type != stored:
        values = (call.builder.zext if call.types[3] == _MASK else call.builder.fptrunc)(values, stored)
    name = f"llvm.masked.store.v{LANES}{stored.element.intrinsic_name}.p0"
    call.intrinsic(name, ir.VoidType(), values, address, _INT(1), call.values[2])
    return call.context.get_dummy_value()


def prefetch(array: Array, start: int) -> None:
    """Start bringing array.flat[start] into the cache. Any index is harmless."""


@_emits(prefetch, types.none)
def _(call: _Call) -> Any:
    address = call.builder.bitcast(call.address()[0], cgutils.voidptr_t)
    call.intrinsic("llvm.prefetch.p0", ir.VoidType(), address, _INT(0), _INT(3), _INT(1))
    return call.context.get_dummy_value()


def where(mask: Lanes, chosen: Lanes, other: Lanes) -> Lanes:
    return np.where(mask, chosen, other)


@_emits(where, _FLOATS)
def _(call: _Call) -> Any:
    return call.builder.select(call.values[0], call.lanes(1, _FLOATS), call.lanes(2, _FLOATS))


def first_of(mask: Lanes) -> int:
    """The first lane that is set, or LANES."""
    return int(np.append(mask, True).argmax())


@_emits(first_of, types.int64)
def _(call: _Call) -> Any:
    return call.builder.zext(call.builder.cttz(call.packed(), ir.IntType(1)(0)), ir.IntType(64))


def count_of(mask: Lanes) -> int:
    return int(mask.sum())


@_emits(count_of, types.int64)
def _(call: _Call) -> Any:
    return call.builder.zext(call.builder.ctpop(call.packed()), ir.IntType(64))


def multiply_add(left: Lanes, right: Lanes, addend: Lanes) -> Lanes:
    """Rounded once when compiled."""
    return left * right + addend


@_emits(multiply_add, _FLOATS)
def _(call: _Call) -> Any:
    return call.intrinsic(f"llvm.fma.v{LANES}f64", _FLOATS.llvm, *(call.lanes(n, _FLOATS) for n in range(3)))


def sqrt(values: Lanes) -> Lanes:
    return np.sqrt(values)


@_emits(sqrt, _FLOATS)
def _(call: _Call) -> Any:
    return call.intrinsic(f"llvm.sqrt.v{LANES}f64", _FLOATS.llvm, call.values[0])


def as_floats(integers: Lanes) -> Lanes:
    return integers.astype(np.float64)


@_emits(as_floats, _FLOATS)
def _(call: _Call) -> Any:
    return call.builder.uitofp(call.values[0], _FLOATS.llvm)


def reinterpret(values: Lanes) -> Lanes:
    """The bits of floats, or the floats with these bits."""
    return values.view(np.uint64 if values.dtype == np.float64 else np.float64)


@_emits(reinterpret, lambda values: _BITS if values == _FLOATS else _FLOATS)
def _(call: _Call) -> Any:
    return call.builder.bitcast(call.values[0], (_BITS if call.types[0] == _FLOATS else _FLOATS).llvm)
