"""Python's own objects in a kernel that holds the GIL, to build many small dicts quickly.

As in lanes.py, each body says what it means. Compiled, `row_of` and `copy_of` give a reference that `put`
takes over, so pass each result to `put` exactly once, and last.
"""

from collections.abc import Callable
from typing import Any

from numba.core import cgutils, types
from numba.extending import NativeValue, models, register_model, unbox

from .compiling import COMPILED, Entry
from .primitives import Call, emits


class _Object(types.Opaque):
    """Numba's own type for objects is refused in compiled code."""


OBJECT = _Object("object")
register_model(_Object)(models.OpaqueModel)
unbox(_Object)(lambda _, value, __: NativeValue(value))


def with_objects(function: Callable[..., None], *signature: Any) -> Callable[..., None]:
    """Compile a function for arguments of these types, which it then trusts."""
    entry: Any = Entry(function, allocates=False, holds_gil=True)
    return entry.compile(signature) if COMPILED else function


def _python(call: Call) -> Any:
    return call.context.get_python_api(call.builder)


def row_of(sequence: Any, index: int) -> Any:
    return sequence[index]


@emits(row_of, OBJECT)
def _(call: Call) -> Any:
    return call.intrinsic("PySequence_GetItem", _python(call).pyobj, call.values[0], call.scalar(1))


def copy_of(mapping: dict[str, Any]) -> Any:
    return mapping.copy()


@emits(copy_of, OBJECT)
def _(call: Call) -> Any:
    return call.intrinsic("PyDict_Copy", _python(call).pyobj, call.values[0])


def put(container: Any, keys: list[Any], index: int, value: Any) -> None:
    """`value` is an object or a float."""
    container[keys[index]] = float(value) if isinstance(value, float) else value


@emits(put, types.none)
def _(call: Call) -> None:
    python, (container, keys, _, value) = _python(call), call.values
    value = value if call.types[3] == OBJECT else python.float_from_double(value)
    with call.builder.if_then(cgutils.is_not_null(call.builder, value)):  # or else memory has run out
        python.object_setitem(container, python.list_getitem(keys, call.scalar(2)), value)
        python.decref(value)
