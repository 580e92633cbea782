"""Teaching Numba a function by the instructions that it stands for."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

LANES = 8
INT32, INT64 = ir.IntType(32), ir.IntType(64)


class Vector(types.Type):
    """The type of LANES numbers."""

    def __init__(self, dtype: Any, element: Any) -> None:
        self.dtype, self.llvm = dtype, ir.VectorType(element, LANES)
        super().__init__(f"lanes({dtype})")


SINGLES = Vector(types.float32, ir.FloatType())
DOUBLES = Vector(types.float64, ir.DoubleType())
WORDS = Vector(types.uint32, INT32)
MASK = Vector(types.boolean, ir.IntType(1))
register_model(Vector)(lambda manager, vector: models.PrimitiveModel(manager, vector, vector.llvm))


class Call:
    """One call of a primitive, while it is being compiled."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.builder, self.values = context, builder, values
        self.types, self.result = signature.args, signature.return_type

    def scalar(self, index: int, dtype: Any = types.intp) -> Any:
        return self.context.cast(self.builder, self.values[index], self.types[index], dtype)

    def lanes(self, index: int, vector: Vector) -> Any:
        """An argument as this kind of vector. A scalar is repeated."""
        if isinstance(self.types[index], Vector):
            return self.converted(self.values[index], vector.llvm)
        first = self.builder.insert_element(vector.llvm(None), self.scalar(index, vector.dtype), INT32(0))
        return self.builder.shuffle_vector(first, first, WORDS.llvm(None))

    def converted(self, lanes: Any, llvm: Any) -> Any:
        """Floats of another width, or a mask as integers."""
        if lanes.type == llvm:
            return lanes
        if lanes.type == MASK.llvm:
            return self.builder.zext(lanes, llvm)
        return (self.builder.fpext if llvm == DOUBLES.llvm else self.builder.fptrunc)(lanes, llvm)

    def address(self, index: int = 0) -> Any:
        """Of array.flat[start], where those are this argument and the next."""
        data = self.context.make_array(self.types[index])(self.context, self.builder, self.values[index]).data
        return self.builder.gep(data, [self.scalar(index + 1)])

    def intrinsic(self, name: str, result: Any, *values: Any) -> Any:
        kind = ir.FunctionType(result, [value.type for value in values])
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, kind, name), values)


def emits(function: Any, result: Any, *patterns: tuple[Any, ...]) -> Callable[[Callable[[Call], Any]], None]:
    """Teach Numba `function`. `result` is its type, or gives it from the argument types (None: refused)."""

    def register(emit: Callable[[Call], Any]) -> None:
        def generic(_: Any, args: Any, __: Any) -> Any:
            args = tuple(map(types.unliteral, args))
            returned = result if isinstance(result, types.Type) else result(*args)
            return None if returned is None else returned(*args)

        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            value = emit(Call(context, builder, signature, values))
            return context.get_dummy_value() if signature.return_type == types.none else value

        infer_global(function)(type("Primitive", (AbstractTemplate,), {"generic": generic}))
        for pattern in patterns or [(types.VarArg(types.Any),)]:
            lower_builtin(function, *pattern)(lower)

    return register


def is_flat(array: Any, *, written: bool = False) -> bool:
    """Can a primitive reach this type's items by their flat index?"""
    return isinstance(array, types.Array) and array.layout == "C" and (array.mutable or not written)
